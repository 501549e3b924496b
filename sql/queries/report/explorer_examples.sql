-- Two examples of each form in each category, picked by a digest so that they vary but never change.
-- Every first example comes before any second one, for a page that cannot hold them all.
-- An experiment's texts and its participants' words stay out of a page that may be published.
SELECT
    source,
    category,
    form,
    right(left_context, $characters) AS left_context,
    left(text, $characters) AS text,
    left(right_context, $characters) AS right_context,
    document
FROM (
    SELECT
        *,
        row_number() OVER (PARTITION BY source, category, form ORDER BY md5(mention)) AS pick
    FROM examples
    WHERE list_contains($sources, source) AND slot IS NULL
) AS picked
WHERE pick <= 2
ORDER BY pick, md5(mention), source
