-- The correlations among the random effects of a regression.
SELECT
    outcome,
    grouped_by,
    feature,
    value,
    with_feature,
    with_value,
    correlation
FROM explain_correlations
WHERE run = $run
ORDER BY position
