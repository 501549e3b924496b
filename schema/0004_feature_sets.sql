-- Feature sets. Each has a schema of its own, which refvar rebuilds from this definition.

CREATE TABLE feature_set_records (
    name TEXT PRIMARY KEY,
    definition TEXT NOT NULL,
    inventory TEXT NOT NULL
);
COMMENT ON TABLE feature_set_records IS 'The features and forms of each feature set, as the user gave them.';

ALTER TABLE run_records ADD COLUMN feature_set TEXT;
