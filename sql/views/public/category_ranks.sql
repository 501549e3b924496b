-- Categories from the most to the least frequent. One row per source and category; ties go by category name.
SELECT
    source,
    category,
    each_feature,
    n,
    row_number() OVER (PARTITION BY source ORDER BY n DESC, category ASC) AS frequency_rank
FROM category_totals
