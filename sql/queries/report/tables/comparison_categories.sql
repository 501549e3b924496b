SELECT
    category,
    n_a,
    n_b,
    jsd,
    sampling_alone
FROM run_compared_categories
WHERE run = $run AND n_a >= 10 AND n_b >= 10
ORDER BY jsd DESC, category ASC
LIMIT 10
