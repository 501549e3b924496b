-- The answers of one of a study's sources. A correction outranks a model's label.
WITH labels AS (
    SELECT * FROM study_labels
    WHERE study = $study
    QUALIFY row_number() OVER (PARTITION BY document, text ORDER BY is_correction DESC) = 1
)

SELECT
    answers.slot,
    submissions.participant,
    answers.text,
    labels.label,
    labels.labelled_by,
    submissions.excluded,
    submissions.details AS extra
FROM study_answers AS answers
INNER JOIN study_submissions AS submissions
    ON answers.source = submissions.source AND answers.submission = submissions.submission
INNER JOIN study_slots ON study_slots.source = $study AND answers.slot = study_slots.slot
LEFT JOIN labels ON study_slots.document = labels.document AND answers.text = labels.text
WHERE answers.source = $source
ORDER BY answers.slot, submissions.participant, answers.submission
