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
    GROUP BY source, form, ROLLUP (a, b)
)

SELECT
    source,
    if(level < 3, a, 'Total') AS a,
    if(level < 1, b, 'Total') AS b,
    map(list(form), list(n)) AS counts
FROM counts
WHERE level <> 0 OR $has_second
GROUP BY source, counts.a, counts.b, level
ORDER BY
    list_position($sources, source), level = 3, counts.a = 'unknown', try_cast(counts.a AS DOUBLE), lower(counts.a),
    counts.a, level, counts.b = 'unknown', try_cast(counts.b AS DOUBLE), lower(counts.b), counts.b
