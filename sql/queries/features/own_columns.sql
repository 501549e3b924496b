-- Each own column, for the view choices: its type, and the sources that have it for each answer or for each mention.
-- As text, 9 would be greater than 10. So where some sources have numbers, the others' text is a column of its own.
WITH typed AS (
    SELECT
        *,
        bool_or(type <> 'text' AND distinct_values > 0) OVER (PARTITION BY name) AS has_numbers,
        has_numbers AND type = 'text' AND distinct_values > 0 AS is_set_apart
    FROM source_columns
)

SELECT
    name || CASE WHEN is_set_apart THEN '_as_text' ELSE '' END AS shown_as,
    name,
    CASE
        WHEN name = 'repeats_wording' AND bool_and(example IN ('false', 'true') AND distinct_values <= 2) THEN 'BOOLEAN'
        WHEN is_set_apart OR NOT has_numbers THEN 'TEXT'
        WHEN bool_and(is_whole) THEN 'BIGINT'
        ELSE 'DOUBLE'
    END AS sql_type,
    list(source ORDER BY source) FILTER (is_of_answers) AS in_answers_of,
    list(source ORDER BY source) FILTER (NOT is_of_answers) AS in_mentions_of
FROM typed
GROUP BY name, is_set_apart, has_numbers
ORDER BY shown_as
