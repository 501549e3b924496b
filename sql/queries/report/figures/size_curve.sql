SELECT
    size,
    unit,
    jsd,
    sd,
    held_out_jsd
FROM run_size_curves
WHERE run = $run
ORDER BY size
