-- Two nested models, and their likelihood-ratio test.
SELECT
    outcome,
    model,
    formula,
    n,
    parameters,
    log_likelihood,
    aic,
    bic,
    chi_squared,
    df,
    p
FROM explain_comparisons
WHERE run = $run
ORDER BY position
