-- The distribution of kept answers in each slot (Ellison and Same, 2022). One row per source, slot and form, zeros too.
-- p is the relative frequency plus 0.000001, renormalised.
WITH counted AS (
    SELECT
        source,
        slot,
        form,
        sum(n) AS n
    FROM responses
    WHERE excluded IS NULL
    GROUP BY source, slot, form
),

filled AS (
    SELECT
        slots.source,
        slots.slot,
        slots.document,
        slots.category,
        slots.each_feature,
        slots.original_form,
        forms.form,
        cast(coalesce(counted.n, 0) AS BIGINT) AS n,
        cast(sum(counted.n) OVER (PARTITION BY slots.source, slots.slot) AS BIGINT) AS total
    FROM slots
    CROSS JOIN forms
    LEFT JOIN counted
        ON slots.source = counted.source AND slots.slot = counted.slot AND forms.form = counted.form
)

SELECT
    *,
    (cast(n AS DOUBLE) / total + 0.000001) / (1 + 0.000001 * count(*) OVER (PARTITION BY source, slot)) AS p
FROM filled
