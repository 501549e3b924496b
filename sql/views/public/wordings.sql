-- What was written in each slot. One row per experiment, slot, form and wording; tallies have none.
-- Letter case, spacing and the kind of apostrophe do not make a different wording.
WITH tidied AS (
    SELECT
        source,
        slot,
        form,
        n,
        replace(trim(regexp_replace(replace(lower(text), '’', ''''), '\s+', ' ', 'g')), ' ''', '''') AS wording
    FROM responses
    WHERE excluded IS NULL AND text IS NOT NULL AND n > 0
),

counted AS (
    SELECT
        source,
        slot,
        form,
        wording,
        cast(sum(n) AS BIGINT) AS n,
        cast(sum(n) AS DOUBLE) / sum(sum(n)) OVER (PARTITION BY source, slot, form) AS p
    FROM tidied
    GROUP BY source, slot, form, wording
)

SELECT
    *,
    sum(p * ln(1 / p)) OVER (PARTITION BY source, slot, form) / ln(2) AS entropy
FROM counted
