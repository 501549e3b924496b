-- The corrections and an LLM's labels for what one of a study's sources holds. The rules can give theirs again.
SELECT DISTINCT
    labels.document,
    labels.text,
    labels.label,
    labels.labelled_by,
    labels.confidence,
    labels.is_correction,
    labels.slot
FROM study_labels AS labels
INNER JOIN study_slots ON labels.study = study_slots.source AND labels.document = study_slots.document
INNER JOIN study_answers AS answers ON study_slots.slot = answers.slot AND labels.text = answers.text
WHERE
    labels.study = $study AND answers.source = $source
    AND (labels.is_correction OR starts_with(labels.labelled_by, 'llm:'))
ORDER BY ALL
