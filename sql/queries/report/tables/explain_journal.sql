-- One choice of a regression, row for row as a journal prints it: each term with its values, and then each grouping.
WITH coefficients AS (
    SELECT * FROM explain_coefficients
    WHERE run = $run AND outcome = $outcome
),

variances AS (
    SELECT * FROM explain_groups
    WHERE run = $run AND outcome = $outcome
),

correlations AS (
    SELECT * FROM explain_correlations
    WHERE run = $run AND outcome = $outcome
),

tests AS (
    SELECT
        feature,
        chi_squared,
        df,
        p AS term_p
    FROM explain_terms
    WHERE run = $run AND outcome = $outcome
),

lines AS (
    SELECT
        1 AS part,
        coefficients.*,
        tests.chi_squared,
        tests.df,
        tests.term_p
    FROM coefficients
    LEFT JOIN tests ON coefficients.feature = tests.feature AND coefficients.value IS NULL
    UNION ALL BY NAME
    SELECT
        1 AS part,
        min(coefficients.position) - 0.5 AS position,
        any_value(coefficients.reference) AS reference,
        tests.*
    FROM coefficients
    INNER JOIN tests ON coefficients.feature = tests.feature
    WHERE coefficients.value IS NOT NULL
    GROUP BY ALL
    UNION ALL BY NAME
    SELECT
        2 AS part,
        position,
        feature,
        value,
        sd AS estimate
    FROM variances
    UNION ALL BY NAME
    SELECT
        2 AS part,
        min(position) - 0.5 AS position,
        'SD by ' || grouped_by AS feature,
        any_value(group_count) AS n
    FROM variances
    GROUP BY grouped_by
    UNION ALL BY NAME
    SELECT
        3 AS part,
        position,
        concat_ws(' ', feature, value, 'with', with_feature, with_value) AS feature,
        correlation AS estimate
    FROM correlations
    UNION ALL BY NAME
    SELECT
        3 AS part,
        min(position) - 0.5 AS position,
        'Correlations by ' || grouped_by AS feature
    FROM correlations
    GROUP BY grouped_by
)

SELECT
    feature,
    value,
    reference,
    estimate,
    se,
    z,
    p,
    odds_ratio,
    odds_low,
    odds_high,
    n,
    chi_squared,
    df,
    term_p
FROM lines
ORDER BY part, position
