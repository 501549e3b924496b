SELECT
    trained_on,
    predictor || ' and ' || replace(measure, 'from_', '') AS pair,
    mean AS jsd,
    sd
FROM split_summary
WHERE run = $run AND starts_with(measure, 'from_') AND mean_over = 'mentions'
ORDER BY trained_on, pair
