-- Each source that has forms which the inventory lacks, with their counts, and every form that it has.
WITH present AS (
    SELECT
        tallies.source,
        CASE WHEN fine_forms.is_zero THEN 'zero' ELSE coalesce(fine_forms.broader_form, tallies.fine_form) END AS form
    FROM stored_tallies AS tallies
    LEFT JOIN fine_forms ON tallies.fine_form = fine_forms.fine_form
    WHERE tallies.excluded IS NULL AND tallies.n > 0
    UNION
    SELECT
        source_forms.source,
        coalesce(replace(form_labels.fine_form, 'empty', 'zero'), source_forms.label) AS form
    FROM source_forms
    LEFT JOIN form_labels ON source_forms.label = form_labels.label
)

SELECT
    left_out.source,
    string_agg(format('{:,} {}', left_out.n, left_out.form), ', ' ORDER BY left_out.n DESC, left_out.form ASC)
        AS listed,
    (
        SELECT list(present.form ORDER BY present.form <> 'zero', present.form) FROM present
        WHERE present.source = left_out.source
    ) AS all_forms
FROM left_out_forms AS left_out
GROUP BY left_out.source
