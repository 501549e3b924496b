SELECT
    analysis AS hypothesis,
    item,
    cast(max(value) FILTER (measure = 'pairs') AS BIGINT) AS pairs,
    max(value) FILTER (measure = 'q1') AS lower_quartile,
    max(value) FILTER (measure = 'median') AS median,
    max(value) FILTER (measure = 'q3') AS upper_quartile,
    max(value) FILTER (measure = 'mean') AS mean
FROM statistic_results
WHERE run = $run AND analysis IN ('H1', 'H2', 'H5')
GROUP BY analysis, item
ORDER BY analysis, item
