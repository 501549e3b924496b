-- The columns of which $source has any value. $columns are refvar's own. A first mention says nothing of a recency.
WITH counts AS (
    SELECT count(CASE WHEN cast(COLUMNS($columns) AS TEXT) NOT IN ('unknown', 'first_mention') THEN 1 END)
    FROM contexts
    WHERE source = $source
)

SELECT
    $source AS source,
    name
FROM counts
UNPIVOT (known FOR name IN (COLUMNS(*)))
WHERE known > 0
UNION
SELECT
    source,
    name
FROM source_columns
WHERE source = $source AND distinct_values > 0
