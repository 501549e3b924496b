-- Results of the 2022 evaluation over its splits. One row per run, training source, predictor, measure and
-- kind of mean. A run whose data has since changed is left out.
SELECT
    results.run,
    results.trained_on,
    results.predictor,
    results.measure,
    results.mean_over,
    avg(results.value ORDER BY results.split) AS mean,
    stddev_samp(results.value ORDER BY results.split) AS sd,
    count(*) AS splits
FROM split_results AS results
INNER JOIN runs ON results.run = runs.run
WHERE runs.is_current
GROUP BY results.run, results.trained_on, results.predictor, results.measure, results.mean_over
