-- The columns of the public views in $schemas, with those of choices first.
SELECT
    views.schema_name,
    views.view_name,
    columns.column_name
FROM duckdb_views() AS views
INNER JOIN duckdb_columns() AS columns ON views.view_oid = columns.table_oid
WHERE
    views.database_name = current_database() AND columns.database_name = current_database()
    AND list_contains($schemas, views.schema_name) AND NOT starts_with(coalesce(views.comment, ''), 'Internal')
ORDER BY views.view_name <> 'choices', views.view_name, views.schema_name
