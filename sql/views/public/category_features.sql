-- The features of each category, in long form. One row per source, category and feature.
SELECT
    source,
    category,
    this_feature_name AS feature,
    this_feature_value AS value
FROM category_totals
