-- For each category of a source, the category that it is part of when only some of the features are used.
SELECT
    category,
    category_of(each_feature) AS coarser
FROM category_totals
WHERE source = $source
