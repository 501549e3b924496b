SELECT
    trained_on,
    measure AS scored_against,
    max(mean) FILTER (predictor = 'random_forest') AS four_columns,
    max(mean) FILTER (predictor = 'random_forest_wide') AS four_fifths_of_columns
FROM split_summary
WHERE run = $run AND measure IN ('longitudinal', 'parallel') AND mean_over = 'mentions'
GROUP BY trained_on, measure
ORDER BY trained_on, measure
