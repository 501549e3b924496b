-- The results that reports show beside the hypotheses, so that the SQL under each table can return it.
-- The names begin with run_, which a table of the user's in an older file is unlikely to do.

-- By the digest, a report that cannot write knows whether the file already holds its results.
ALTER TABLE run_records ADD COLUMN digest TEXT;

CREATE TABLE run_comparisons (
    run TEXT NOT NULL,
    a TEXT NOT NULL,
    b TEXT NOT NULL,
    mean_over TEXT NOT NULL,
    jsd DOUBLE NOT NULL,
    sampling_alone DOUBLE NOT NULL,
    sampling_high DOUBLE NOT NULL,
    mismatched DOUBLE,
    categories BIGINT NOT NULL,
    n_a BIGINT NOT NULL,
    n_b BIGINT NOT NULL,
    only_a BIGINT NOT NULL,
    only_b BIGINT NOT NULL,
    features_left_out TEXT NOT NULL
);
COMMENT ON TABLE run_comparisons IS 'The mean JSD between two sources of a report, under each weighting.';

CREATE TABLE run_compared_categories (
    run TEXT NOT NULL,
    category TEXT NOT NULL,
    n_a BIGINT NOT NULL,
    n_b BIGINT NOT NULL,
    jsd DOUBLE NOT NULL,
    sampling_alone DOUBLE NOT NULL
);
COMMENT ON TABLE run_compared_categories IS 'The JSD in each category that both sources of a comparison have.';

CREATE TABLE run_size_curves (
    run TEXT NOT NULL,
    size BIGINT NOT NULL,
    unit TEXT NOT NULL,
    jsd DOUBLE,
    sd DOUBLE,
    held_out_jsd DOUBLE
);
COMMENT ON TABLE run_size_curves IS 'How the JSD of a sample of a source falls as the sample grows.';

CREATE TABLE run_leaderboards (
    run TEXT NOT NULL,
    position INTEGER NOT NULL,
    predictor TEXT NOT NULL,
    kind TEXT NOT NULL,
    jsd DOUBLE NOT NULL,
    low DOUBLE,
    high DOUBLE,
    n BIGINT NOT NULL,
    saw TEXT NOT NULL,
    jsd_against_half DOUBLE
);
COMMENT ON TABLE run_leaderboards IS 'How far each predictor of the reproduction is from people''s answers.';

CREATE TABLE run_paired_tests (
    run TEXT NOT NULL,
    position INTEGER NOT NULL,
    a TEXT NOT NULL,
    b TEXT NOT NULL,
    difference DOUBLE NOT NULL,
    low DOUBLE,
    high DOUBLE,
    n BIGINT NOT NULL,
    p_value DOUBLE,
    p_holm DOUBLE
);
COMMENT ON TABLE run_paired_tests IS 'The paired test between every two predictors of a leaderboard.';
