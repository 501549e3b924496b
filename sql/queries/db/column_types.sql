-- The type of each own column of $source. It is a number if all its known values are, without a leading zero.
WITH cells AS (
    SELECT unnest(map_entries(extra)) AS cell FROM mention_records
    WHERE source = $source
    UNION ALL
    SELECT unnest(map_entries(extra)) AS cell FROM slot_records
    WHERE source = $source
    UNION ALL
    SELECT unnest(map_entries(extra)) AS cell FROM response_records
    WHERE source = $source
),

distinct_values AS (
    SELECT DISTINCT
        cell['key'] AS name,
        cell['value'] AS value
    FROM cells
),

judged AS (
    SELECT
        name,
        value,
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
    count(value) AS distinct_values
FROM judged
GROUP BY name
ORDER BY name
