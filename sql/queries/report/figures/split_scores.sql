SELECT
    split,
    predictor,
    value AS jsd
FROM split_results
WHERE
    run = $run AND trained_on = $source AND measure = 'longitudinal' AND mean_over = 'mentions'
    AND predictor IN ('random_forest', 'xgboost', 'catboost', 'frequency')
ORDER BY split, list_position(['random_forest', 'xgboost', 'catboost', 'frequency'], predictor)
