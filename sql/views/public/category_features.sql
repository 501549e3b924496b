-- The features of each category, in long form. One row a source, category and feature.
SELECT
    source,
    category,
    'grammatical_role' AS feature,
    grammatical_role AS value
FROM category_totals
UNION ALL
SELECT
    source,
    category,
    'previous_form' AS feature,
    previous_form AS value
FROM category_totals
UNION ALL
SELECT
    source,
    category,
    'animacy' AS feature,
    animacy AS value
FROM category_totals
UNION ALL
SELECT
    source,
    category,
    'sentence_recency' AS feature,
    sentence_recency AS value
FROM category_totals
UNION ALL
SELECT
    source,
    category,
    'paragraph_recency' AS feature,
    paragraph_recency AS value
FROM category_totals
