-- The estimates of two nested models. One that has a grouping is a standard deviation or a correlation.
SELECT
    outcome,
    grouped_by,
    feature,
    value,
    with_feature,
    with_value,
    estimate_1,
    se_1,
    p_1,
    estimate_2,
    se_2,
    p_2
FROM explain_side_by_side
WHERE run = $run
ORDER BY position
