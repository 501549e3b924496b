-- The counted forms that a source could show: the three that any annotation has, and those it has or was loaded with.
SELECT DISTINCT form
FROM form_mapping
WHERE
    fine_form IN ('description', 'name', 'pronoun')
    OR fine_form IN (
        SELECT stored_tallies.fine_form FROM stored_tallies
        WHERE stored_tallies.source = $source
        UNION ALL
        SELECT coalesce(form_labels.fine_form, source_forms.label) FROM source_forms
        LEFT JOIN form_labels ON source_forms.label = form_labels.label
        WHERE source_forms.source = $source
    )
