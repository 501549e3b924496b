-- Whether this connection has a table, view, type, sequence, macro or secret that would end with it.
WITH objects AS (
    SELECT database_name FROM duckdb_tables()
    UNION ALL
    SELECT database_name FROM duckdb_views()
    UNION ALL
    SELECT database_name FROM duckdb_types()
    WHERE NOT internal
    UNION ALL
    SELECT database_name FROM duckdb_sequences()
    UNION ALL
    SELECT database_name FROM duckdb_functions()
    UNION ALL
    SELECT 'temp' AS database_name FROM duckdb_secrets()
    WHERE NOT persistent
)

SELECT count(*) > 0 AS has_any FROM objects
WHERE database_name = 'temp'
