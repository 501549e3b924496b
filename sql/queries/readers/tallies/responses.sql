-- The rows of data/tallies/responses.csv: the answers of the built-in experiments, counted by slot and label.
SELECT
    source,
    slot,
    label,
    excluded,
    cast(sum(n) AS BIGINT) AS n
FROM response_records
WHERE source IN ('wsj_human', 'wsj_gpt4', 'vareg_human')
GROUP BY ALL
ORDER BY ALL
