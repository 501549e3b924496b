-- The views that users may rely on.
SELECT
    view_name AS view,
    comment AS description
FROM duckdb_views()
WHERE
    database_name = current_database() AND schema_name = $schema
    AND NOT internal AND NOT starts_with(coalesce(comment, ''), 'Internal.')
ORDER BY view_name
