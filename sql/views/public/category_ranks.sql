-- Categories from the most to the least frequent. One row a source and category; ties go by category name.
SELECT
    source,
    category,
    grammatical_role,
    previous_form,
    animacy,
    sentence_recency,
    paragraph_recency,
    n,
    row_number() OVER (PARTITION BY source ORDER BY n DESC, category ASC) AS frequency_rank
FROM category_totals
