SELECT
    predictor,
    max(mean) FILTER (mean_over = 'mentions') AS by_mention,
    max(sd) FILTER (mean_over = 'mentions') AS by_mention_sd,
    max(mean) FILTER (mean_over = 'categories') AS by_category,
    max(sd) FILTER (mean_over = 'categories') AS by_category_sd,
    max(mean) FILTER (mean_over = 'slots') AS by_slot,
    max(sd) FILTER (mean_over = 'slots') AS by_slot_sd
FROM split_summary
WHERE run = $run AND trained_on = $source AND measure = $target AND predictor <> 'random_forest_wide'
GROUP BY predictor
ORDER BY list_position(['random_forest', 'xgboost', 'catboost', 'frequency', 'uniform'], predictor)
