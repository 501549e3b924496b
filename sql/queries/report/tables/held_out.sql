SELECT
    item AS model,
    max(value) FILTER (measure = 'jsd_by_slot') AS jsd_by_slot,
    max(value) FILTER (measure = 'jsd_by_category') AS jsd_by_category,
    cast(round(max(value) FILTER (measure = 'data_bits')) AS BIGINT) AS data_bits
FROM statistic_results
WHERE run = $run AND analysis = 'held_out'
GROUP BY item
ORDER BY data_bits DESC, model ASC
