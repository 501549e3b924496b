-- Stored results. A run replaces the rows of an earlier run with its name.

CREATE TABLE run_records (
    run TEXT PRIMARY KEY,
    seed BIGINT,
    settings TEXT NOT NULL,
    versions TEXT NOT NULL
);
COMMENT ON TABLE run_records IS 'Seed, settings and library versions of a result. Query the runs view.';

CREATE TABLE run_sources (
    run TEXT NOT NULL,
    source TEXT NOT NULL,
    fingerprint TEXT NOT NULL
);
COMMENT ON TABLE run_sources IS 'The data that each run read.';

CREATE TABLE split_results (
    run TEXT NOT NULL,
    trained_on TEXT NOT NULL,
    split INTEGER NOT NULL,
    predictor TEXT NOT NULL,
    measure TEXT NOT NULL,
    mean_over TEXT NOT NULL,
    value DOUBLE NOT NULL
);
COMMENT ON TABLE split_results IS 'One value a split, predictor and measure. split_summary averages them.';

CREATE TABLE statistic_results (
    run TEXT NOT NULL,
    analysis TEXT NOT NULL,
    item TEXT NOT NULL,
    measure TEXT NOT NULL,
    value DOUBLE
);
COMMENT ON TABLE statistic_results IS 'Single statistics: quartiles, means, shares and description lengths.';

CREATE TABLE divergence_results (
    run TEXT NOT NULL,
    analysis TEXT NOT NULL,
    item TEXT NOT NULL,
    jsd DOUBLE NOT NULL,
    weight DOUBLE NOT NULL
);
COMMENT ON TABLE divergence_results IS 'Divergences behind the violin plots; weight counts the pairs.';

CREATE TABLE hypothesis_results (
    run TEXT NOT NULL,
    hypothesis TEXT NOT NULL,
    claim TEXT NOT NULL,
    statistic TEXT NOT NULL,
    value DOUBLE,
    low DOUBLE,
    high DOUBLE,
    p_value DOUBLE,
    verdict TEXT NOT NULL,
    evidence TEXT NOT NULL
);
COMMENT ON TABLE hypothesis_results IS 'H1 to H7, each with its statistic and the verdict that follows.';

CREATE TABLE printed_figures (
    run TEXT NOT NULL,
    position INTEGER NOT NULL,
    paper TEXT NOT NULL,
    figure TEXT NOT NULL,
    printed DOUBLE NOT NULL,
    decimals INTEGER NOT NULL,
    key TEXT NOT NULL,
    cause TEXT
);
COMMENT ON TABLE printed_figures IS 'The numbers that the papers print. Query the reproduction view.';
