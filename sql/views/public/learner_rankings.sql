-- The three learners from best to worst. One row per run, training source, split, target and kind of mean.
SELECT
    results.run,
    results.trained_on,
    results.split,
    results.measure,
    results.mean_over,
    string_agg(results.predictor, ' < ' ORDER BY results.value, results.predictor) AS ranking
FROM split_results AS results
INNER JOIN runs ON results.run = runs.run
WHERE
    runs.is_current
    AND results.measure IN ('longitudinal', 'parallel')
    AND results.predictor IN ('random_forest', 'xgboost', 'catboost')
GROUP BY results.run, results.trained_on, results.split, results.measure, results.mean_over
