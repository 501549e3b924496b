-- For each combination of the other columns of `coded_rows`: how often $outcome was chosen, out of the $forms.
-- The counts' names have a space, which no user's column can.
SELECT
    * EXCLUDE (form, n),
    cast(coalesce(sum(n) FILTER (WHERE form = $outcome), 0) AS BIGINT) AS "times chosen", -- noqa: RF05
    cast(sum(n) AS BIGINT) AS "times possible" -- noqa: RF05
FROM coded_rows
WHERE list_contains($forms, form)
GROUP BY ALL
ORDER BY ALL
