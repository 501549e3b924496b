-- The rows of data/tallies/mentions.csv: the built-in corpora, counted by category and label.
SELECT
    source,
    genre,
    grammatical_role,
    previous_form,
    animacy,
    sentence_recency,
    paragraph_recency,
    label,
    cast(sum(n) AS BIGINT) AS n
FROM mention_records
WHERE source IN ('wsj', 'vareg')
GROUP BY ALL
ORDER BY ALL
