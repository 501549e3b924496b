-- Internal. The diffusion matrix of Ellison and Same (2024), from the experiment's other documents. One row per
-- experiment, document, corpus form and form. A corpus form that no other document had stays itself.
WITH counted AS (
    SELECT
        answers.source,
        answers.document,
        original.form AS corpus_form,
        answers.form,
        sum(CASE WHEN answers.original_form = original.form THEN answers.n ELSE 0 END) AS n
    FROM held_out_counts AS answers
    CROSS JOIN forms AS original
    GROUP BY answers.source, answers.document, original.form, answers.form
),

elsewhere AS (
    SELECT
        source,
        document,
        corpus_form,
        form,
        sum(n) OVER (PARTITION BY source, corpus_form, form) - n AS n
    FROM counted
)

SELECT
    source,
    document,
    corpus_form,
    form,
    coalesce(
        cast(n AS DOUBLE) / nullif(sum(n) OVER (PARTITION BY source, document, corpus_form), 0),
        CASE WHEN corpus_form = form THEN 1 ELSE 0 END
    ) AS p
FROM elsewhere
