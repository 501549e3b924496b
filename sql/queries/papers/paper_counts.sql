-- The counts and shares that the papers print, as rows for statistic_results.
WITH built_in AS (
    SELECT * FROM sources
    WHERE origin IN ('tallies', 'full')
),

totals AS (
    SELECT
        form_totals.*,
        built_in.kept + built_in.excluded AS collected
    FROM form_totals
    INNER JOIN built_in ON form_totals.source = built_in.source
)

SELECT
    'size' AS analysis,
    source AS item,
    'categories' AS measure,
    categories AS value
FROM built_in
UNION ALL
SELECT
    'size' AS analysis,
    source AS item,
    'slots' AS measure,
    slots AS value
FROM built_in
UNION ALL
SELECT
    'size' AS analysis,
    source AS item,
    'collected' AS measure,
    kept + excluded AS value
FROM built_in
UNION ALL
SELECT
    'count' AS analysis,
    source AS item,
    form AS measure,
    n AS value
FROM totals
UNION ALL
SELECT
    'percent' AS analysis,
    source AS item,
    form AS measure,
    100 * n / collected AS value
FROM totals
UNION ALL
SELECT
    'count' AS analysis,
    source AS item,
    reason AS measure,
    n AS value
FROM exclusions
WHERE source = 'wsj_human'
UNION ALL
SELECT
    'worked' AS analysis,
    source AS item,
    form AS measure,
    n AS value
FROM category_counts
WHERE source IN ('wsj', 'wsj_human') AND category = $example
UNION ALL
SELECT
    'original_percent' AS analysis,
    source AS item,
    original_form AS measure,
    100 * count(*) / sum(count(*)) OVER () AS value
FROM slots
WHERE source = 'wsj_human'
GROUP BY source, original_form
ORDER BY analysis, item, measure
