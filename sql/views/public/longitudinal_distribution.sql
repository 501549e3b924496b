-- The distribution of forms in each category (Ellison and Same, 2022). One row per source, category and form.
-- p is the relative frequency plus 0.000001, renormalised. An experiment pools its category's slots.
-- It ranges over the counted forms alone: left_out_forms lists any others that the source has.
SELECT
    source,
    category,
    each_feature,
    form,
    n,
    total,
    (cast(n AS DOUBLE) / total + 0.000001)
    / (1 + 0.000001 * count(*) OVER (PARTITION BY source, category)) AS p
FROM category_counts
