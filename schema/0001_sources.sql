-- Sources and what they hold.
-- There are no foreign keys, and primary keys only on small tables: either would slow a load and stop it
-- from spilling to disk. sql/load/integrity_problems.sql checks a load before it commits.

CREATE TABLE refvar_meta (
    key TEXT PRIMARY KEY,
    value TEXT NOT NULL
);
COMMENT ON TABLE refvar_meta IS 'The format version, and a digest of the installed views.';

CREATE TABLE refvar_objects (
    feature_set TEXT,
    name TEXT NOT NULL,
    kind TEXT NOT NULL
);
COMMENT ON TABLE refvar_objects IS 'The views and macros that refvar installed, and so may replace.';

CREATE TABLE source_records (
    source TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    corpus TEXT,
    credit TEXT,
    origin TEXT NOT NULL,
    settings TEXT,
    instructions TEXT,
    fingerprint TEXT
);
COMMENT ON TABLE source_records IS 'One row a source. Query the sources view.';

CREATE TABLE document_records (
    source TEXT NOT NULL,
    document TEXT NOT NULL,
    genre TEXT,
    title TEXT,
    metadata MAP (TEXT, TEXT)
);
COMMENT ON TABLE document_records IS 'Metadata of the documents of an annotated corpus.';

CREATE TABLE sentence_records (
    source TEXT NOT NULL,
    document TEXT NOT NULL,
    paragraph INTEGER,
    sentence INTEGER NOT NULL,
    text TEXT NOT NULL
);
COMMENT ON TABLE sentence_records IS 'Every sentence of a corpus that was loaded with its text.';

CREATE TABLE mention_records (
    source TEXT NOT NULL,
    ordinal BIGINT,
    mention TEXT,
    document TEXT,
    genre TEXT,
    entity TEXT,
    referent_type TEXT,
    text TEXT,
    label TEXT,
    fine_form TEXT,
    grammatical_role TEXT NOT NULL DEFAULT 'unknown',
    previous_form TEXT NOT NULL DEFAULT 'unknown',
    animacy TEXT NOT NULL DEFAULT 'unknown',
    sentence_recency TEXT NOT NULL DEFAULT 'unknown',
    paragraph_recency TEXT NOT NULL DEFAULT 'unknown',
    word_distance INTEGER,
    sentence_distance INTEGER,
    paragraph_distance INTEGER,
    chain_position INTEGER,
    antecedent_role TEXT,
    competing_referents INTEGER,
    paragraph INTEGER,
    sentence INTEGER,
    first_word INTEGER,
    last_word INTEGER,
    start_char INTEGER,
    end_char INTEGER,
    excluded TEXT,
    n BIGINT NOT NULL DEFAULT 1,
    extra MAP (TEXT, TEXT)
);
COMMENT ON TABLE mention_records IS 'Mentions, or tallies of them, as loaded. Query the mentions view.';

CREATE TABLE gapped_text_records (
    source TEXT NOT NULL,
    document TEXT NOT NULL,
    list TEXT,
    subject TEXT,
    helper TEXT,
    text TEXT NOT NULL
);
COMMENT ON TABLE gapped_text_records IS 'The texts of an experiment as shown, with ___ for each gap.';

CREATE TABLE slot_records (
    source TEXT NOT NULL,
    ordinal BIGINT,
    slot TEXT NOT NULL,
    mention TEXT,
    gap_name TEXT,
    gap_number INTEGER,
    document TEXT,
    genre TEXT,
    referent TEXT,
    referent_type TEXT,
    text TEXT,
    label TEXT,
    fine_form TEXT,
    grammatical_role TEXT NOT NULL DEFAULT 'unknown',
    previous_form TEXT NOT NULL DEFAULT 'unknown',
    animacy TEXT NOT NULL DEFAULT 'unknown',
    sentence_recency TEXT NOT NULL DEFAULT 'unknown',
    paragraph_recency TEXT NOT NULL DEFAULT 'unknown',
    word_distance INTEGER,
    sentence_distance INTEGER,
    paragraph_distance INTEGER,
    chain_position INTEGER,
    antecedent_role TEXT,
    competing_referents INTEGER,
    start_char INTEGER,
    end_char INTEGER,
    extra MAP (TEXT, TEXT)
);
COMMENT ON TABLE slot_records IS 'Slots as loaded; text and label are the original. Query the slots view.';

CREATE TABLE response_records (
    source TEXT NOT NULL,
    ordinal BIGINT,
    slot TEXT,
    participant TEXT,
    text TEXT,
    label TEXT,
    fine_form TEXT,
    labelled_by TEXT,
    excluded TEXT,
    n BIGINT NOT NULL DEFAULT 1,
    extra MAP (TEXT, TEXT)
);
COMMENT ON TABLE response_records IS 'Answers, or tallies of them, as loaded. Query the responses view.';

CREATE TABLE stored_tallies (
    source TEXT NOT NULL,
    grammatical_role TEXT NOT NULL,
    previous_form TEXT NOT NULL,
    animacy TEXT NOT NULL,
    sentence_recency TEXT NOT NULL,
    paragraph_recency TEXT NOT NULL,
    original_fine_form TEXT,
    fine_form TEXT,
    excluded TEXT,
    n BIGINT NOT NULL
);
COMMENT ON TABLE stored_tallies IS 'The fresh_tallies view, stored when each source was loaded.';
