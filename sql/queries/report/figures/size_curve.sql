-- The counts that `refvar curve` samples from: a corpus's categories, or an experiment's slots.
SELECT
    category AS unit,
    form,
    n
FROM category_counts
WHERE source = $source AND source NOT IN (SELECT slots.source FROM slots)
UNION ALL
SELECT
    slot AS unit,
    form,
    n
FROM parallel_distribution
WHERE source = $source
