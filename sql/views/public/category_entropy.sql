-- How much the form varies in each category, from unsmoothed frequencies. One row per source and category.
WITH summed AS (
    SELECT
        source,
        category,
        each_feature,
        total AS n,
        count(*) AS form_count,
        count(CASE WHEN n > 0 THEN 1 END) AS forms_seen,
        sum(n * ln(cast(total AS DOUBLE) / greatest(n, 1))) / total AS nats
    FROM category_counts
    GROUP BY source, category, each_feature, total
)

SELECT
    source,
    category,
    each_feature,
    n,
    nats / ln(2) AS entropy,
    nats / ln(form_count) AS normalised_entropy,
    least(nats + cast(forms_seen - 1 AS DOUBLE) / (2 * n), ln(form_count)) / ln(2) AS corrected_entropy
FROM summed
