SELECT
    item,
    max(value) FILTER (measure = 'share') AS value,
    max(value) FILTER (measure = 'low') AS low,
    max(value) FILTER (measure = 'high') AS high
FROM statistic_results
WHERE run = $run AND analysis = 'H7'
GROUP BY item
ORDER BY item
