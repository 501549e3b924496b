-- Studies: their design and everything collected. Their sources are rebuilt from these tables.

CREATE TABLE study_records (
    study TEXT PRIMARY KEY,
    corpus TEXT,
    folder TEXT NOT NULL,
    settings TEXT NOT NULL,
    instructions TEXT NOT NULL,
    llm_instructions TEXT NOT NULL,
    consent TEXT NOT NULL,
    pseudonym_key TEXT NOT NULL
);
COMMENT ON TABLE study_records IS 'One row a study, with the wording last read from its folder.';

CREATE TABLE study_texts (
    study TEXT NOT NULL,
    document TEXT NOT NULL,
    list TEXT NOT NULL,
    position INTEGER NOT NULL,
    number TEXT NOT NULL,
    subject TEXT NOT NULL,
    pronouns TEXT NOT NULL,
    helper TEXT NOT NULL,
    text TEXT NOT NULL
);
COMMENT ON TABLE study_texts IS 'The texts of a study, with ___ for each gap. A prompt calls a gap number_gap.';

CREATE TABLE study_slots AS SELECT * FROM slot_records;
DELETE FROM study_slots;
COMMENT ON TABLE study_slots IS 'The gaps of a study, laid out like slot_records; source is the study.';

CREATE TABLE study_sources (
    source TEXT PRIMARY KEY,
    study TEXT NOT NULL,
    kind TEXT NOT NULL,
    credit TEXT
);
COMMENT ON TABLE study_sources IS 'The sources that a study writes.';

CREATE TABLE study_submissions (
    source TEXT NOT NULL,
    submission TEXT NOT NULL,
    participant TEXT NOT NULL,
    list TEXT,
    excluded TEXT,
    details MAP (TEXT, TEXT)
);
COMMENT ON TABLE study_submissions IS 'One row a list that a person or an LLM did. Ids are pseudonyms.';

CREATE TABLE study_answers (
    source TEXT NOT NULL,
    submission TEXT NOT NULL,
    slot TEXT NOT NULL,
    text TEXT NOT NULL
);
COMMENT ON TABLE study_answers IS 'What was written in each gap. A gap left empty has no row.';

CREATE TABLE study_replies (
    source TEXT NOT NULL,
    list TEXT NOT NULL,
    repetition INTEGER NOT NULL,
    model TEXT NOT NULL,
    settings TEXT NOT NULL,
    prompt TEXT NOT NULL,
    reply TEXT NOT NULL,
    finish_reason TEXT,
    raw TEXT NOT NULL
);
COMMENT ON TABLE study_replies IS 'Every reply of an LLM as it arrived, with what was asked.';

CREATE TABLE study_labels (
    study TEXT NOT NULL,
    document TEXT NOT NULL,
    text TEXT NOT NULL,
    label TEXT NOT NULL,
    labelled_by TEXT NOT NULL,
    confidence DOUBLE,
    is_correction BOOLEAN NOT NULL
);
COMMENT ON TABLE study_labels IS 'For each distinct answer about a text: a model''s label, a correction, or both.';
