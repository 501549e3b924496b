-- The labelled answers of an experiment, kept or unacceptable.
SELECT
    slot,
    text,
    excluded IS NULL AS is_kept,
    cast(sum(n) AS DOUBLE) AS n
FROM responses
WHERE source = $source AND coalesce(excluded, 'unacceptable') = 'unacceptable' AND n > 0
GROUP BY ALL
ORDER BY ALL
