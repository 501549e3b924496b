-- The share of each form in the categories of the corpus $source. One row per category and form.
-- Each category gets one more mention, divided as in the whole corpus, so that a rare one rules nothing out.
WITH shared AS (
    SELECT
        category_of(each_feature) AS category,
        form,
        sum(n) AS n,
        sum(total) AS total
    FROM category_counts
    WHERE source = $source
    GROUP BY each_feature, form
),

counted AS (
    SELECT
        category,
        form,
        n,
        total,
        (sum(n) OVER (PARTITION BY form) + 1.0) / (sum(n) OVER () + count(DISTINCT form) OVER ()) AS overall
    FROM shared
)

SELECT
    category,
    form,
    cast((n + overall) / (total + 1) AS DOUBLE) AS share
FROM counted
