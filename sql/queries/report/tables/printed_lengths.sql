SELECT
    item AS model,
    cast(max(value) FILTER (measure = 'precision') AS INTEGER) AS buckets,
    max(value) FILTER (measure = 'model_bits') AS model_bits,
    max(value) FILTER (measure = 'total_bits') AS matching_bits,
    max(value) FILTER (measure = 'percent') AS percent,
    max(value) FILTER (measure = 'all_bits') AS all_bits,
    max(value) FILTER (measure = 'log10_bayes_factor') AS log10_bayes_factor
FROM statistic_results
WHERE run = $run AND analysis = 'printed_length'
GROUP BY item
ORDER BY list_position(['MaxEnt', 'RE E', 'Cat E', 'Cat C', 'Diff C'], item)
