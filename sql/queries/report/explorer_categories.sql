-- Each category's values, in the order of $features, and its counts, in the order of the forms.
WITH counted AS (
    SELECT
        source,
        category,
        list(n ORDER BY form) AS counts
    FROM category_counts
    WHERE list_contains($sources, source)
    GROUP BY source, category
)

SELECT
    counted.source,
    counted.category,
    list(features.value ORDER BY list_position($features, features.feature)) AS feature_values,
    counted.counts
FROM counted
INNER JOIN category_features AS features ON counted.source = features.source AND counted.category = features.category
GROUP BY counted.source, counted.category, counted.counts
ORDER BY counted.source, counted.category
