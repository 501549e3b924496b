-- What the corpus knows of a table's slots. A built-in experiment knows most, and is never out of step with its
-- corpus; then comes the corpus's own mention, and last another experiment's slot.
SELECT
    contexts.*,
    answered.slot,
    contexts.original_text AS text,
    contexts.original_label AS label,
    contexts.original_fine_form AS fine_form
FROM (SELECT DISTINCT slot FROM table_rows) AS answered
INNER JOIN contexts ON answered.slot = contexts.id
LEFT JOIN source_records ON contexts.source = source_records.source
WHERE $corpus IN (contexts.source, source_records.corpus)
QUALIFY row_number() OVER (
    PARTITION BY answered.slot
    ORDER BY
        contexts.unit = 'slot' AND source_records.origin IN ('tallies', 'full') DESC,
        contexts.unit = 'mention' DESC,
        contexts.source ASC
) = 1
