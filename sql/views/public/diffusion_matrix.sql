-- The share of answers in each form, given the form that the corpus had in the slot. One row per experiment,
-- corpus form and form. A corpus form that no slot had stays itself, with n = 0. From Ellison and Same (2024).
WITH counted AS (
    SELECT
        form_tallies.source,
        form_tallies.original_form,
        form_tallies.form,
        sum(form_tallies.n) AS n
    FROM form_tallies
    INNER JOIN source_records ON form_tallies.source = source_records.source
    WHERE
        source_records.kind <> 'corpus'
        AND form_tallies.excluded IS NULL
        AND form_tallies.original_form IS NOT NULL
    GROUP BY form_tallies.source, form_tallies.original_form, form_tallies.form
),

experiments AS (
    SELECT DISTINCT source FROM counted
),

filled AS (
    SELECT
        experiments.source,
        original.form AS corpus_form,
        forms.form,
        cast(coalesce(counted.n, 0) AS BIGINT) AS n,
        sum(counted.n) OVER (PARTITION BY experiments.source, original.form) AS total
    FROM experiments
    CROSS JOIN forms AS original
    CROSS JOIN forms
    LEFT JOIN counted
        ON
            experiments.source = counted.source
            AND original.form = counted.original_form
            AND forms.form = counted.form
)

SELECT
    source,
    corpus_form,
    form,
    n,
    coalesce(cast(n AS DOUBLE) / total, CASE WHEN corpus_form = form THEN 1 ELSE 0 END) AS p
FROM filled
