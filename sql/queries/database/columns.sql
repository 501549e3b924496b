-- The columns of one view.
SELECT
    column_name AS "column",
    data_type AS type,
    comment AS description
FROM duckdb_columns()
WHERE database_name = current_database() AND schema_name = $schema AND table_name = $name
ORDER BY column_index
