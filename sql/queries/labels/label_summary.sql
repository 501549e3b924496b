-- How many answers of a source have each label, and from where.
SELECT
    source,
    label,
    labelled_by,
    cast(sum(n) AS BIGINT) AS n
FROM responses
WHERE source = $source
GROUP BY ALL
ORDER BY ALL
