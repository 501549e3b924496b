SELECT
    item AS model,
    cast(max(value) FILTER (measure = 'precision') AS INTEGER) AS buckets,
    max(value) FILTER (measure = 'data_bits') AS data_bits,
    max(value) FILTER (measure = 'model_bits') AS model_bits,
    max(value) FILTER (measure = 'total_bits') AS total_bits,
    max(value) FILTER (measure = 'percent') AS percent,
    max(value) FILTER (measure = 'all_bits') AS all_data_bits
FROM statistic_results
WHERE run = $run AND analysis = 'description_length'
GROUP BY item
ORDER BY list_position(['MaxEnt', 'RE E', 'Cat E', 'Cat C', 'Diff C'], item)
