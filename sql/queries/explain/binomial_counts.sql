-- For each combination of the other columns of `coded_rows`: how often $outcome was chosen, out of the $forms.
SELECT
    * EXCLUDE (form, n),
    cast(coalesce(sum(n) FILTER (WHERE form = $outcome), 0) AS BIGINT) AS chosen,
    cast(sum(n) AS BIGINT) AS total
FROM coded_rows
WHERE list_contains($forms, form)
GROUP BY ALL
ORDER BY ALL
