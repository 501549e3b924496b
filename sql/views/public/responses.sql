-- The answers of every experiment, excluded ones too. One row per answer or a tally of them: use sum(n).
-- To count forms, use choices, which has the features too.
SELECT
    answers.source,
    answers.slot,
    slot_records.document,
    answers.participant,
    answers.text,
    answers.label,
    chosen.form,
    CASE
        WHEN answers.excluded IS NOT NULL THEN answers.excluded
        WHEN filtered_slots.slot IS NOT NULL THEN 'filtered'
        WHEN chosen.form IS NULL THEN answers.fine_form
        WHEN original.form IS NULL AND slot_records.fine_form IN ('empty', 'zero') THEN 'empty_original'
        WHEN original.form IS NULL AND slot_records.fine_form IS NOT NULL THEN 'uncounted_original'
    END AS excluded,
    answers.n,
    answers.labelled_by,
    answers.extra
FROM response_records AS answers
LEFT JOIN slot_records ON answers.source = slot_records.source AND answers.slot = slot_records.slot
LEFT JOIN filtered_slots ON answers.source = filtered_slots.source AND answers.slot = filtered_slots.slot
LEFT JOIN form_mapping AS chosen ON answers.fine_form = chosen.fine_form
LEFT JOIN form_mapping AS original ON slot_records.fine_form = original.fine_form
