-- The fixed effects of a regression, in log-odds.
SELECT
    outcome,
    feature,
    value,
    estimate,
    se,
    low,
    high,
    p,
    odds_ratio,
    reference,
    note,
    z
FROM explain_coefficients
WHERE run = $run
ORDER BY position
