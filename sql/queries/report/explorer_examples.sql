-- Two examples of each form in each category, picked by a digest so that they vary but never change.
SELECT
    source,
    category,
    form,
    right(left_context, 200) AS left_context,
    left(text, 200) AS text,
    left(right_context, 200) AS right_context,
    document
FROM (
    SELECT
        *,
        row_number() OVER (PARTITION BY source, category, form ORDER BY md5(mention)) AS pick
    FROM examples
    WHERE list_contains($sources, source)
) AS picked
WHERE pick <= 2
ORDER BY pick, md5(mention), source
LIMIT $most
