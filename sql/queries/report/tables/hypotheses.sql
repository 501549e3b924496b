SELECT
    hypothesis,
    statistic,
    value,
    low,
    high,
    p_value,
    verdict
FROM hypothesis_results
WHERE run = $run
ORDER BY hypothesis
