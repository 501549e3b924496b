WITH means AS (
    SELECT
        item,
        max(value) FILTER (measure = 'mean') AS value,
        coalesce(max(value) FILTER (measure = 'standard_error'), 0) AS standard_error
    FROM statistic_results
    WHERE run = $run AND analysis = 'H6 by categories'
    GROUP BY item
)

SELECT
    item,
    value,
    value - standard_error AS low,
    value + standard_error AS high
FROM means
ORDER BY item
