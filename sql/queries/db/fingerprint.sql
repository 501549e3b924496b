-- A digest of the counts that results depend on. It ignores row order, and whether rows came as tallies.
WITH slot_counts AS (
    SELECT
        id,
        document,
        fine_form,
        excluded,
        sum(n) AS n
    FROM observations
    WHERE source = $source AND unit = 'slot'
    GROUP BY id, document, fine_form, excluded
),

lines AS (
    SELECT
        concat_ws(
            '|',
            grammatical_role,
            previous_form,
            animacy,
            sentence_recency,
            paragraph_recency,
            original_fine_form,
            fine_form,
            excluded,
            n
        ) AS line
    FROM stored_tallies
    WHERE source = $source
    UNION ALL
    SELECT concat_ws('|', id, document, fine_form, excluded, n) AS line
    FROM slot_counts
)

SELECT md5(coalesce(string_agg(line, ';' ORDER BY line), '')) AS fingerprint
FROM lines
