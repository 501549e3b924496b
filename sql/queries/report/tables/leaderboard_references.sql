SELECT
    predictor,
    jsd,
    low,
    high,
    n,
    saw
FROM run_leaderboards
WHERE run = $run AND kind = 'reference'
ORDER BY position
