-- The odds ratio of each fixed effect of a regression.
SELECT
    fits.outcome || ' vs. ' || fits.against AS choice,
    fits.outcome AS form,
    CASE
        WHEN contains(coefficients.feature, ':')
            THEN concat_ws(': ', replace(coefficients.feature, ':', ' × '), replace(coefficients.value, ':', ' × '))
        ELSE concat_ws(': ', coefficients.feature, coefficients.value)
    END AS term,
    coefficients.odds_ratio,
    coefficients.odds_low,
    coefficients.odds_high,
    coefficients.note
FROM explain_coefficients AS coefficients
INNER JOIN explain_fits AS fits ON coefficients.run = fits.run AND coefficients.outcome = fits.outcome
WHERE coefficients.run = $run AND coefficients.feature <> '(Intercept)'
ORDER BY coefficients.position
