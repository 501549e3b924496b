-- A table's own columns get a type, and one list of missing values. After the migration, refvar applies both
-- to the stored sources.

CREATE TABLE source_columns (
    source TEXT NOT NULL,
    name TEXT NOT NULL,
    type TEXT NOT NULL,
    example TEXT,
    is_damaged BOOLEAN NOT NULL,
    distinct_values BIGINT NOT NULL
);
COMMENT ON TABLE source_columns IS 'Whether each column in extra is a number or text, and a value that makes it text.';

-- A participant who was written NA is nobody in particular.
UPDATE response_records SET participant = NULL
WHERE participant IN ('NA', 'N/A', 'n/a', '#N/A', 'NaN', 'unknown', 'Unknown');
