-- A label holds the wording, so it goes with the last answer that has that wording.
DELETE FROM study_labels
WHERE study = $study AND NOT EXISTS (
    SELECT 1 FROM study_answers AS answers
    INNER JOIN study_slots ON answers.slot = study_slots.slot
    WHERE
        study_slots.source = $study AND study_slots.document = study_labels.document
        AND answers.text = study_labels.text
)
