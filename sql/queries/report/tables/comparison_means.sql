SELECT
    mean_over,
    jsd,
    sampling_alone,
    sampling_high,
    p_value,
    mismatched,
    categories,
    n_a,
    n_b,
    only_a,
    only_b
FROM run_comparisons
WHERE run = $run
ORDER BY mean_over
