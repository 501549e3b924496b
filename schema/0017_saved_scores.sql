-- `evaluate --save` keeps a leaderboard, with the predictions that a later run is tested against.

ALTER TABLE run_leaderboards ADD COLUMN cross_entropy DOUBLE;
ALTER TABLE run_leaderboards ADD COLUMN total_variation DOUBLE;
ALTER TABLE run_leaderboards ADD COLUMN rank_correlation DOUBLE;
ALTER TABLE run_leaderboards ADD COLUMN entropy_error DOUBLE;
ALTER TABLE run_leaderboards ADD COLUMN accuracy DOUBLE;
ALTER TABLE run_leaderboards ADD COLUMN squared_error DOUBLE;
ALTER TABLE run_leaderboards ADD COLUMN wording_match DOUBLE;
ALTER TABLE run_leaderboards ADD COLUMN people_jsd DOUBLE;
ALTER TABLE run_leaderboards ADD COLUMN samples DOUBLE;
ALTER TABLE run_leaderboards ADD COLUMN unacceptable DOUBLE;
ALTER TABLE run_leaderboards ADD COLUMN unverified DOUBLE;
ALTER TABLE run_leaderboards ADD COLUMN resampled TEXT;
COMMENT ON TABLE run_leaderboards IS 'How far each predictor of a stored run is from its target.';

CREATE TABLE run_evaluations (
    run TEXT NOT NULL,
    run_number INTEGER NOT NULL,
    against TEXT NOT NULL
);
COMMENT ON TABLE run_evaluations IS 'The runs that evaluate --save stored, numbered as they were first saved.';

CREATE TABLE run_predictions (
    run TEXT NOT NULL,
    predictor TEXT NOT NULL,
    unit TEXT NOT NULL,
    form TEXT NOT NULL,
    p DOUBLE NOT NULL,
    samples DOUBLE
);
COMMENT ON TABLE run_predictions IS 'What each system of a saved run predicted for each slot or mention.';

-- The view choices shows each own column. After the migration, refvar finds all the columns' types again.
DROP TABLE source_columns;
CREATE TABLE source_columns (
    source TEXT NOT NULL,
    name TEXT NOT NULL,
    type TEXT NOT NULL,
    example TEXT,
    is_damaged BOOLEAN NOT NULL,
    distinct_values BIGINT NOT NULL,
    is_whole BOOLEAN NOT NULL,
    is_of_answers BOOLEAN NOT NULL
);
COMMENT ON TABLE source_columns IS 'Whether each column in extra is a number or text, and a value that makes it text.';

-- Credits that a load now gives.
UPDATE source_records SET credit = replace(credit, ' (date accessed)', '')
WHERE credit LIKE '% (date accessed)%';

UPDATE source_records
SET
    credit = 'GUM, by Amir Zeldes and the GUM annotators. '
    || 'Each text has its own author and licence: see github.com/amir-zeldes/gum'
WHERE
    credit IS NULL
    AND source IN (
        SELECT document_records.source FROM document_records
        WHERE starts_with(document_records.document, 'GUM_')
    );
