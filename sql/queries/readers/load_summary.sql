-- What a load kept, excluded, could not tell, or found contradictory, and the types of a table's own columns.
WITH counted AS (
    SELECT
        source,
        'kept' AS outcome,
        form AS detail,
        n
    FROM form_totals
    UNION ALL
    SELECT
        source,
        'excluded' AS outcome,
        reason AS detail,
        n
    FROM exclusions
    UNION ALL
    SELECT
        features.source,
        'unknown' AS outcome,
        features.feature AS detail,
        totals.n
    FROM category_features AS features
    INNER JOIN category_totals AS totals ON features.source = totals.source AND features.category = totals.category
    WHERE features.value = 'unknown'
    UNION ALL
    SELECT
        source,
        'impossible' AS outcome,
        reason AS detail,
        n
    FROM impossible_categories
    UNION ALL
    SELECT
        source,
        type AS outcome,
        name AS detail,
        distinct_values AS n
    FROM source_columns
    WHERE $with_types
)

SELECT
    source,
    outcome,
    detail,
    cast(sum(n) AS BIGINT) AS n
FROM counted
WHERE list_contains($sources, source)
GROUP BY source, outcome, detail
ORDER BY source, list_position(['kept', 'excluded', 'unknown', 'impossible', 'number'], outcome), detail
