SELECT
    a,
    b,
    difference,
    low,
    high,
    n,
    p_value,
    p_holm
FROM run_paired_tests
WHERE run = $run
ORDER BY position
