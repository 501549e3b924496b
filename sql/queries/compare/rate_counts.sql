-- How many rows of each unit say yes, out of those that say yes or no.
SELECT
    unit,
    cast(coalesce(sum(n) FILTER (list_contains($yes, lower(answer))), 0) AS DOUBLE) AS yes,
    cast(sum(n) AS DOUBLE) AS total
FROM answers
WHERE answer <> 'unknown'
GROUP BY unit
ORDER BY unit
