-- What `refvar explain` stores of correlated slopes, single groups, pairs and nested models.

CREATE TABLE explain_correlations (
    run TEXT NOT NULL,
    position INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    grouped_by TEXT NOT NULL,
    feature TEXT NOT NULL,
    value TEXT,
    with_feature TEXT NOT NULL,
    with_value TEXT,
    correlation DOUBLE
);
COMMENT ON TABLE explain_correlations IS 'The correlation of each two random effects of one term.';

CREATE TABLE explain_members (
    run TEXT NOT NULL,
    position INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    grouped_by TEXT NOT NULL,
    member TEXT NOT NULL,
    feature TEXT NOT NULL,
    value TEXT,
    estimate DOUBLE,
    se DOUBLE,
    low DOUBLE,
    high DOUBLE,
    n BIGINT NOT NULL,
    chosen BIGINT NOT NULL
);
COMMENT ON TABLE explain_members IS 'How far each speaker or item departs from each fixed effect, in log-odds.';

CREATE TABLE explain_pairs (
    run TEXT NOT NULL,
    position INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    feature TEXT NOT NULL,
    within TEXT,
    a TEXT NOT NULL,
    b TEXT NOT NULL,
    estimate DOUBLE,
    se DOUBLE,
    low DOUBLE,
    high DOUBLE,
    z DOUBLE,
    p DOUBLE,
    odds_ratio DOUBLE,
    adjustment TEXT NOT NULL,
    note TEXT
);
COMMENT ON TABLE explain_pairs IS 'The log-odds of value a less those of value b, for each pair of --pairs.';

CREATE TABLE explain_comparisons (
    run TEXT NOT NULL,
    position INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    model INTEGER NOT NULL,
    formula TEXT NOT NULL,
    n BIGINT NOT NULL,
    parameters INTEGER NOT NULL,
    log_likelihood DOUBLE NOT NULL,
    aic DOUBLE NOT NULL,
    bic DOUBLE NOT NULL,
    chi_squared DOUBLE,
    df INTEGER,
    p DOUBLE
);
COMMENT ON TABLE explain_comparisons IS 'Model 1 and the model 2 of --against. The larger has their test.';

CREATE TABLE explain_side_by_side (
    run TEXT NOT NULL,
    position INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    grouped_by TEXT,
    feature TEXT NOT NULL,
    value TEXT,
    with_feature TEXT,
    with_value TEXT,
    estimate_1 DOUBLE,
    se_1 DOUBLE,
    p_1 DOUBLE,
    estimate_2 DOUBLE,
    se_2 DOUBLE,
    p_2 DOUBLE
);
COMMENT ON TABLE explain_side_by_side IS 'The coefficients, standard deviations and correlations of those two models.';

-- With ||, a factor's slopes followed the contrasts of the fixed effects, and so did the tests.
UPDATE run_sources SET fingerprint = 'outdated'
WHERE run IN (
    SELECT explain_groups.run FROM explain_groups
    INNER JOIN explain_fits ON explain_groups.run = explain_fits.run
    WHERE explain_groups.value IS NOT NULL AND explain_fits.contrasts = 'treatment'
);
