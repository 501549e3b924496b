-- What a load kept, excluded, could not tell, or found contradictory, and the types of a table's own columns.
-- It reads the tallies once, since planning a query over each of the views would take a third of a small load.
WITH kept AS MATERIALIZED (
    SELECT * FROM form_tallies
    WHERE excluded IS NULL AND list_contains($sources, source)
),

counted AS (
    SELECT
        kept.source,
        'kept' AS outcome,
        forms.form AS detail,
        if(kept.form = forms.form, kept.n, 0) AS n
    FROM kept
    CROSS JOIN forms
    UNION ALL
    SELECT
        source,
        'excluded' AS outcome,
        reason AS detail,
        n
    FROM exclusions
    UNION ALL
    SELECT
        source,
        'unknown' AS outcome,
        feature AS detail,
        n
    FROM kept
    UNPIVOT (value FOR feature IN (COLUMNS($features)))
    WHERE value = 'unknown'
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
    WHERE $with_types AND NOT list_contains($derived, name)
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
