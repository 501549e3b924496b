-- How a feature set divides each source, and which of its features a source does not always supply.
WITH unknown_features AS (
    SELECT
        source,
        string_agg(DISTINCT feature, ', ' ORDER BY feature) AS features
    FROM category_features
    WHERE value = 'unknown'
    GROUP BY source
)

SELECT
    totals.source,
    cast(sum(totals.n) AS BIGINT) AS kept,
    count(*) AS categories,
    unknown_features.features AS sometimes_unknown
FROM category_totals AS totals
LEFT JOIN unknown_features ON totals.source = unknown_features.source
GROUP BY totals.source, unknown_features.features
ORDER BY totals.source
