-- Each category's distribution, drawn toward coarser categories; the rarer it is, the further. One row per
-- source, category and form. p = (n + strength * the coarser p) / (total + strength), with a strength of 1
-- where there is too little data to choose one. The papers do not shrink: this is refvar's addition to the
-- longitudinal distribution of Ellison and Same (2022).
SELECT
    counts.source,
    counts.category,
    counts.each_feature,
    counts.form,
    counts.n,
    counts.total,
    (counts.n + coalesce(chosen.strength, 1) * coarser.p) / (counts.total + coalesce(chosen.strength, 1)) AS p
FROM category_counts AS counts
LEFT JOIN shrinkage_strength AS chosen ON counts.source = chosen.source
INNER JOIN coarser_distribution AS coarser
    ON counts.source = coarser.source AND counts.category = coarser.category AND counts.form = coarser.form
