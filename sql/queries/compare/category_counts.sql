-- A source's category_counts, by all of the features in use or by some of them.
SELECT
    category_of(each_feature) AS category,
    each_feature,
    form,
    cast(sum(n) AS BIGINT) AS n
FROM category_counts
WHERE source = $source
GROUP BY each_feature, form
ORDER BY category, form
