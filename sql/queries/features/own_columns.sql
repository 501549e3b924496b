-- Each own column, for the view choices: its type over all sources, and the sources that have it for each answer.
SELECT
    name,
    CASE
        WHEN bool_or(type = 'text' AND distinct_values > 0) OR max(distinct_values) = 0 THEN 'TEXT'
        WHEN bool_and(is_whole) THEN 'BIGINT'
        ELSE 'DOUBLE'
    END AS sql_type,
    list(source ORDER BY source) FILTER (is_of_answers) AS in_answers_of
FROM source_columns
GROUP BY name
ORDER BY name
