-- How much each source has in each category. One row a source and category with something kept.
SELECT
    source,
    category,
    grammatical_role,
    previous_form,
    animacy,
    sentence_recency,
    paragraph_recency,
    cast(sum(n) AS BIGINT) AS n
FROM form_tallies
WHERE excluded IS NULL
GROUP BY
    source,
    category,
    grammatical_role,
    previous_form,
    animacy,
    sentence_recency,
    paragraph_recency
