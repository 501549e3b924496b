SELECT
    size,
    unit,
    jsd,
    sd,
    held_out_jsd,
    is_lower_bound
FROM run_size_curves
WHERE run = $run
ORDER BY size
