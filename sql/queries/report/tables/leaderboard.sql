SELECT
    predictor,
    jsd,
    low,
    high,
    n,
    saw,
    jsd_against_half
FROM run_leaderboards
WHERE run = $run AND kind <> 'reference'
ORDER BY position
