-- The names in the `extra` of a source. One that only its answers have varies within a slot.
WITH names AS (
    SELECT DISTINCT
        unnest(map_keys(extra)) AS name,
        FALSE AS of_answers
    FROM contexts
    WHERE source = $source
    UNION ALL
    SELECT DISTINCT
        unnest(map_keys(extra)) AS name,
        TRUE AS of_answers
    FROM response_records
    WHERE source = $source
)

SELECT
    name,
    bool_and(of_answers) AS varies_within_slot
FROM names
GROUP BY name
ORDER BY name
