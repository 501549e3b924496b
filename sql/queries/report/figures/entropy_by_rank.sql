-- A corpus gives each category's entropy; an experiment gives the mean entropy of the category's slots.
WITH entropies AS (
    SELECT
        source,
        source AS series,
        entropy
    FROM category_entropy
    WHERE source NOT IN (SELECT slots.source FROM slots)
    UNION ALL
    SELECT
        source,
        source || ' (parallel)' AS series,
        avg(entropy ORDER BY slot) AS entropy
    FROM slot_entropy
    GROUP BY source, category
)

SELECT
    series,
    ln(row_number() OVER (PARTITION BY series ORDER BY entropy DESC)) / ln(2) AS log2_rank,
    round(entropy, 9) AS entropy
FROM entropies
WHERE list_contains($sources, source)
ORDER BY list_position($sources, source), log2_rank
