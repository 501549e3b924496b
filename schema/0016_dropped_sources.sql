CREATE TABLE dropped_study_sources (
    source TEXT PRIMARY KEY,
    study TEXT NOT NULL,
    kind TEXT NOT NULL,
    credit TEXT
);
COMMENT ON TABLE dropped_study_sources IS 'The sources of a study that were dropped, but whose raw answers are kept.';
