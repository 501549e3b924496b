-- The counts of `tally` by source, one or two columns and form, with a total for each source and first value.
WITH counts AS (
    SELECT
        source,
        a,
        b,
        grouping(a, b) AS level,
        form,
        cast(sum(n) AS BIGINT) AS n
    FROM tally
    GROUP BY source, form, ROLLUP (a, b) -- noqa: CP03
)

SELECT
    counts.source,
    if(counts.level < 3, counts.a, 'Total') AS a,
    if(counts.level < 1, counts.b, 'Total') AS b,
    map(list(counts.form), list(counts.n)) AS counts
FROM counts
WHERE counts.level <> 0 OR $has_second
GROUP BY counts.source, counts.a, counts.b, counts.level
ORDER BY
    list_position($sources, counts.source), counts.level = 3,
    counts.a = 'unknown', try_cast(counts.a AS DOUBLE), lower(counts.a), counts.a, counts.level,
    counts.b = 'unknown', try_cast(counts.b AS DOUBLE), lower(counts.b), counts.b
