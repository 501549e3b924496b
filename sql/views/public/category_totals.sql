-- How much each source has in each category. One row per source and category with something kept.
SELECT
    source,
    category,
    each_feature,
    cast(sum(n) AS BIGINT) AS n
FROM form_tallies
WHERE excluded IS NULL
GROUP BY source, category, each_feature
