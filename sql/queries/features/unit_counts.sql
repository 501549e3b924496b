-- The kept counts by unit, category and form. The unit is a further feature of the tallies, but not of the category.
WITH counted AS (
    SELECT
        refvar_unit,
        category_of(each_feature) AS category,
        form,
        cast(sum(n) AS BIGINT) AS n
    FROM form_tallies
    WHERE excluded IS NULL
    GROUP BY refvar_unit, each_feature, form
)

SELECT
    dense_rank() OVER (ORDER BY counted.category, counted.refvar_unit) - 1 AS cell,
    counted.refvar_unit,
    dense_rank() OVER (ORDER BY counted.category) - 1 AS category,
    counted.form,
    counted.n
FROM counted
ORDER BY cell
