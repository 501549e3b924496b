SELECT
    category,
    total AS n,
    string_agg(form || ' ' || cast(round(100 * p) AS INTEGER) || '%', ', ' ORDER BY p DESC, form ASC) AS forms
FROM longitudinal_distribution
WHERE source = $source
GROUP BY category, total
ORDER BY n DESC, category ASC
LIMIT 15
