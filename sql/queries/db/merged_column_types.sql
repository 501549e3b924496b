-- What each own column is in $source, or in all sources together.
-- Codes such as 0020 are neither numbers nor words.
SELECT
    name,
    bool_or(type = 'number') AS has_numbers,
    first(source ORDER BY is_damaged DESC, source ASC) FILTER (example IS NOT NULL) AS text_in,
    first(example ORDER BY is_damaged DESC, source ASC) FILTER (example IS NOT NULL) AS first_example,
    bool_or(is_damaged) AS any_is_damaged,
    bool_or(is_of_answers) AS is_of_any_answers
FROM source_columns
WHERE source = coalesce($source, source)
GROUP BY name
