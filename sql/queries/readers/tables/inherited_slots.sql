-- What the corpus knows of a table's slots. A built-in experiment knows most, and is never out of step with its
-- corpus; then comes the corpus's own mention, and last another experiment's slot.
SELECT
    wanted.slot,
    contexts.mention,
    contexts.document,
    contexts.genre,
    contexts.referent_type,
    contexts.gap_number,
    contexts.original_text AS text,
    contexts.original_label AS label,
    contexts.grammatical_role,
    contexts.previous_form,
    contexts.animacy,
    contexts.sentence_recency,
    contexts.paragraph_recency,
    contexts.word_distance,
    contexts.sentence_distance,
    contexts.paragraph_distance,
    contexts.chain_position,
    contexts.antecedent_role,
    contexts.competing_referents,
    contexts.extra
FROM (SELECT DISTINCT slot FROM table_rows) AS wanted
INNER JOIN contexts ON wanted.slot = contexts.id
LEFT JOIN source_records ON contexts.source = source_records.source
WHERE $corpus IN (contexts.source, source_records.corpus)
QUALIFY row_number() OVER (
    PARTITION BY wanted.slot
    ORDER BY
        contexts.unit = 'slot' AND source_records.origin IN ('tallies', 'full') DESC,
        contexts.unit = 'mention' DESC,
        contexts.source ASC
) = 1
