-- The type of each own column of $source. It is a number if all its known values are, without a leading zero.
WITH cells AS (
    SELECT
        unnest(map_entries(extra)) AS cell,
        FALSE AS is_of_answer
    FROM mention_records
    WHERE source = $source
    UNION ALL
    SELECT
        unnest(map_entries(extra)) AS cell,
        FALSE AS is_of_answer
    FROM slot_records
    WHERE source = $source
    UNION ALL
    SELECT
        unnest(map_entries(extra)) AS cell,
        TRUE AS is_of_answer
    FROM response_records
    WHERE source = $source
),

distinct_values AS (
    SELECT
        cell['key'] AS name,
        cell['value'] AS value,
        bool_or(is_of_answer) AS is_of_answer
    FROM cells
    GROUP BY ALL
),

judged AS (
    SELECT
        name,
        value,
        is_of_answer,
        regexp_full_match(value, '[-+]?((0|[1-9][0-9]*)([.][0-9]*)?|[.][0-9]+)([eE][-+]?[0-9]{1,2})?') AS is_number,
        -- Such as 0020, which is an id and no slip.
        regexp_full_match(value, '[0-9]+') AS is_digits,
        regexp_full_match(value, '[-+−]?[0-9.,]*[0-9]([eE][-+]?[0-9]+)?%?') AS is_like_a_number
    FROM distinct_values
)

SELECT
    $source AS source,
    name,
    CASE WHEN bool_and(is_number) THEN 'number' ELSE 'text' END AS type,
    min(value) FILTER (NOT is_number AND NOT is_digits) AS example,
    example IS NOT NULL AND 2 * count(*) FILTER (is_like_a_number) > count(value) AS is_damaged,
    count(value) AS distinct_values,
    coalesce(bool_and(regexp_full_match(value, '-?[0-9]{1,18}')), TRUE) AS is_whole,
    bool_or(is_of_answer) AS is_of_answers
FROM judged
GROUP BY name
ORDER BY name
