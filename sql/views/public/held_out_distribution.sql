-- The distribution of answers in a category, from the experiment's other documents. One row per experiment, document,
-- category of that document and form. It is Cat E of Ellison and Same (2024), held out. p adds half an answer to each
-- form (Krichevsky and Trofimov, 1981). Unless every slot has a document, each slot stands for one.
WITH counted AS (
    SELECT DISTINCT
        source,
        document,
        category,
        form,
        cast(in_same_category AS BIGINT) AS n
    FROM held_out_counts
)

SELECT
    *,
    (cast(n AS DOUBLE) + 0.5) / sum(cast(n AS DOUBLE) + 0.5) OVER (PARTITION BY source, document, category) AS p
FROM counted
