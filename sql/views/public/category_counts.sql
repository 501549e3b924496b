-- Kept mentions or answers by category. One row per source, category and form, zeros too.
WITH counted AS (
    SELECT
        source,
        category,
        form,
        sum(n) AS n
    FROM form_tallies
    WHERE excluded IS NULL
    GROUP BY source, category, form
)

SELECT
    totals.source,
    totals.category,
    totals.each_feature,
    forms.form,
    cast(coalesce(counted.n, 0) AS BIGINT) AS n,
    totals.n AS total
FROM category_totals AS totals
CROSS JOIN forms
LEFT JOIN counted
    ON totals.source = counted.source AND totals.category = counted.category AND forms.form = counted.form
