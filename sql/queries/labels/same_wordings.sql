-- For each of `given_answers`, in order: what an experiment has of the same wording in that slot.
-- `label` is its most frequent label there, `same` how many of the slot's `kept` answers have it.
WITH both_sides AS (
    SELECT
        place,
        cast(slot AS TEXT) AS slot,
        cast(text AS TEXT) AS text
    FROM given_answers
    UNION ALL BY NAME
    SELECT
        slot,
        text,
        label,
        excluded,
        n
    FROM responses
    WHERE source = $source AND text IS NOT NULL AND n > 0
),

-- As in the wordings view, and without the stops, quotes and asterisks that a model puts around an answer.
tidied AS (
    SELECT
        *,
        trim(
            replace(regexp_replace(replace(lower(text), '’', ''''), '\s+', ' ', 'g'), ' ''', ''''), ' .,;:!?"“”*`'
        ) AS wording
    FROM both_sides
),

by_label AS (
    SELECT
        slot,
        wording,
        coalesce(excluded, label) AS label,
        sum(n) AS n,
        sum(CASE WHEN excluded IS NULL THEN n ELSE 0 END) AS kept
    FROM tidied
    WHERE place IS NULL AND coalesce(excluded, 'unacceptable') = 'unacceptable'
    GROUP BY slot, wording, coalesce(excluded, label)
),

by_wording AS (
    SELECT
        slot,
        wording,
        first(label ORDER BY n DESC, kept DESC, label ASC) AS label,
        sum(kept) AS same
    FROM by_label
    GROUP BY slot, wording
),

by_slot AS (
    SELECT
        slot,
        sum(same) AS kept
    FROM by_wording
    GROUP BY slot
)

SELECT
    by_wording.label,
    cast(coalesce(by_wording.same, 0) AS DOUBLE) AS same,
    cast(nullif(by_slot.kept, 0) AS DOUBLE) AS kept
FROM tidied
LEFT JOIN by_wording ON tidied.slot = by_wording.slot AND tidied.wording = by_wording.wording
LEFT JOIN by_slot ON tidied.slot = by_slot.slot
WHERE tidied.place IS NOT NULL
ORDER BY tidied.place
