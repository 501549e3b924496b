-- A regression with sum contrasts, laid out and sorted as by Rbrul. The intercept's weight is the input probability.
SELECT
    outcome,
    feature,
    value,
    estimate AS log_odds,
    n,
    chosen / nullif(n, 0) AS proportion,
    factor_weight,
    CASE
        WHEN count(factor_weight) OVER factor = count(*) OVER factor AND value IS NOT NULL
            THEN max(factor_weight) OVER factor - min(factor_weight) OVER factor
    END AS weight_range,
    note
FROM explain_coefficients
WHERE run = $run
WINDOW factor AS (PARTITION BY outcome, feature)
ORDER BY min(position) OVER (PARTITION BY outcome, feature), factor_weight DESC, position ASC
