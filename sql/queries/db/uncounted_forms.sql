-- Each source that loses something to the inventory: what it loses, and the forms that would count it all.
WITH lost AS (
    SELECT
        source,
        form AS what,
        form = 'zero' AS is_zero,
        n
    FROM left_out_forms
    UNION ALL
    SELECT
        source,
        'answers to slots whose original has another form' AS what,
        bool_and(excluded = 'empty_original') AS is_zero,
        cast(sum(n) AS BIGINT) AS n
    FROM form_tallies
    WHERE excluded IN ('empty_original', 'uncounted_original')
    GROUP BY source
),

used AS (
    SELECT
        source,
        unnest([fine_form, original_fine_form]) AS fine_form
    FROM stored_tallies
    WHERE excluded IS NULL AND n > 0
    UNION
    SELECT
        source_forms.source,
        coalesce(form_labels.fine_form, source_forms.label) AS fine_form
    FROM source_forms
    LEFT JOIN form_labels ON source_forms.label = form_labels.label
),

needed AS (
    SELECT DISTINCT
        used.source,
        CASE WHEN fine_forms.is_zero THEN 'zero' ELSE coalesce(fine_forms.broader_form, used.fine_form) END AS form
    FROM used
    LEFT JOIN fine_forms ON used.fine_form = fine_forms.fine_form
    WHERE used.fine_form IS NOT NULL
)

SELECT
    lost.source,
    string_agg(format('{:,} {}', lost.n, lost.what), ', ' ORDER BY lost.n DESC, lost.what ASC) AS listed,
    bool_and(lost.is_zero) AS only_zeros,
    (
        SELECT list(needed.form ORDER BY needed.form <> 'zero', needed.form) FROM needed
        WHERE needed.source = lost.source
    ) AS all_forms
FROM lost
GROUP BY lost.source
