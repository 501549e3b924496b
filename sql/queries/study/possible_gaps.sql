-- The mentions of a corpus that could be blanked, for every entity with enough of them. One row per mention.
-- A mention inside or across an earlier one of its entity disappears with it. With $max_gaps, a chain ends
-- at the last whole sentence that fits.
WITH placed AS (
    SELECT
        *,
        max(end_char) OVER (
            PARTITION BY document, entity, sentence
            ORDER BY start_char ASC, end_char DESC, mention ASC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS covered_to
    FROM mentions
    WHERE source = $corpus AND excluded IS NULL AND start_char IS NOT NULL
),

outermost AS (
    SELECT
        *,
        count(*) OVER (PARTITION BY document, entity) AS chain_length,
        count(*) OVER (PARTITION BY document, entity ORDER BY sentence) AS gaps_so_far
    FROM placed
    WHERE covered_to IS NULL OR start_char >= covered_to
)

SELECT
    document,
    entity,
    CASE
        WHEN referent_type IN ('human', 'organisation', 'place') THEN referent_type
        WHEN animacy = 'human' THEN 'human'
        ELSE 'other'
    END AS referent_type,
    chain_length,
    mention,
    sentence,
    start_char,
    end_char,
    text,
    form,
    grammatical_role
FROM outermost
WHERE $max_gaps = 0 OR gaps_so_far <= $max_gaps
QUALIFY count(*) OVER (PARTITION BY document, entity) >= $min_gaps
