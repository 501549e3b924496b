-- Counts within what a split must keep together: a document, or else an experiment's slot.
SELECT
    document AS unit,
    category,
    form,
    cast(sum(n) AS BIGINT) AS n
FROM mentions
WHERE source = $source AND excluded IS NULL AND n > 0
GROUP BY ALL
UNION ALL
SELECT
    CASE WHEN $by_document THEN document ELSE slot END AS unit,
    category,
    form,
    cast(sum(n) AS BIGINT) AS n
FROM parallel_distribution
WHERE source = $source
GROUP BY ALL
ORDER BY unit, category, form
