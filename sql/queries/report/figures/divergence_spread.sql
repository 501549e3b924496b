SELECT
    item,
    jsd,
    weight
FROM divergence_results
WHERE run = $run AND analysis = $hypothesis
ORDER BY item, jsd
