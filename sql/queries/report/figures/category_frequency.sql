SELECT
    source AS series,
    ln(frequency_rank) / ln(2) AS log2_rank,
    ln(n) / ln(2) AS log2_n
FROM category_ranks
WHERE list_contains($sources, source)
ORDER BY list_position($sources, source), frequency_rank
