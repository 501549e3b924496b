-- A source's parallel_distribution, with categories made of all of the features in use or of some of them.
SELECT
    slot,
    document,
    category_of(each_feature) AS category,
    each_feature,
    original_form,
    form,
    n
FROM parallel_distribution
WHERE source = $source
ORDER BY slot, form
