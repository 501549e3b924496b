-- What it takes to derive a corpus's chain features again, and the corrections that make that necessary.

ALTER TABLE mention_records ADD COLUMN start_word BIGINT;
ALTER TABLE mention_records ADD COLUMN end_word BIGINT;
ALTER TABLE mention_records ADD COLUMN history_reason TEXT;

CREATE TABLE source_inputs (
    source TEXT NOT NULL,
    name TEXT NOT NULL
);
COMMENT ON TABLE source_inputs IS 'The columns in which a source has a value. Features need them to be known.';

CREATE TABLE correction_records (
    source TEXT NOT NULL,
    anchor TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT,
    original TEXT,
    reviewer TEXT,
    sheet TEXT,
    document TEXT,
    text TEXT,
    ordinal BIGINT
);
COMMENT ON TABLE correction_records IS 'Corrections and codes. The ordinal is NULL if the anchor fits no mention.';

CREATE TABLE uncorrected_mentions (
    source TEXT NOT NULL,
    ordinal BIGINT NOT NULL,
    label TEXT,
    fine_form TEXT,
    grammatical_role TEXT,
    animacy TEXT,
    excluded TEXT,
    history_reason TEXT
);
COMMENT ON TABLE uncorrected_mentions IS 'What the corrected mentions had when they were loaded.';

-- After the migration, refvar finds every source's types and inputs again.
DELETE FROM source_columns
WHERE TRUE;
