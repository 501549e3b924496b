-- Internal. What coarser categories say about each category. One row per source, category and form.
-- Leaving out one feature gives a coarser category. Their distributions are averaged, each without the
-- category's own counts and with two pseudo-mentions in the source's overall shares.
WITH parents AS (
    SELECT
        dropped.source,
        dropped.category,
        dropped.feature,
        string_agg(
            CASE WHEN kept.feature = dropped.feature THEN '' ELSE replace(kept.value, '|', '||') END,
            ' | ' ORDER BY kept.feature
        ) AS parent
    FROM category_features AS dropped
    INNER JOIN category_features AS kept ON dropped.source = kept.source AND dropped.category = kept.category
    GROUP BY dropped.source, dropped.category, dropped.feature
),

overall AS (
    SELECT
        source,
        form,
        cast(n + 1 AS DOUBLE) / sum(n + 1) OVER (PARTITION BY source) AS p
    FROM form_totals
),

siblings AS (
    SELECT
        counts.source,
        counts.category,
        counts.form,
        sum(counts.n) OVER family - counts.n AS n,
        sum(counts.total) OVER family - counts.total AS total
    FROM parents
    INNER JOIN category_counts AS counts ON parents.source = counts.source AND parents.category = counts.category
    WINDOW family AS (PARTITION BY parents.source, parents.feature, parents.parent, counts.form)
)

SELECT
    siblings.source,
    siblings.category,
    siblings.form,
    avg((siblings.n + 2 * overall.p) / (siblings.total + 2)) AS p
FROM siblings
INNER JOIN overall ON siblings.source = overall.source AND siblings.form = overall.form
GROUP BY siblings.source, siblings.category, siblings.form
