-- The study's slots in each category, beside the corpus's mentions. Categories that it misses have 0.
WITH covered AS (
    SELECT
        category_of(each_feature) AS category,
        count(*) AS slots
    FROM study_slots
    WHERE source = $study
    GROUP BY ALL
),

in_corpus AS (
    SELECT
        category,
        n
    FROM category_totals
    WHERE source = $corpus
)

SELECT
    coalesce(covered.category, in_corpus.category) AS category,
    coalesce(covered.slots, 0) AS slots,
    coalesce(in_corpus.n, 0) AS corpus_mentions
FROM covered
FULL JOIN in_corpus ON covered.category = in_corpus.category
ORDER BY slots DESC, corpus_mentions DESC, category ASC
