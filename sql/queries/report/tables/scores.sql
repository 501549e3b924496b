SELECT
    predictor,
    jsd,
    low,
    high,
    squared_error,
    samples,
    n,
    kind
FROM scores
WHERE run = $run AND (kind <> 'reference' OR predictor = 'sampling floor')
ORDER BY position
