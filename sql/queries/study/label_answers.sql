-- Each distinct answer about a text, over all of a study's sources, with its model's label and its correction.
WITH answers AS (
    SELECT
        study_slots.document,
        study_answers.text,
        count(*) AS n
    FROM study_answers
    INNER JOIN study_sources ON study_answers.source = study_sources.source
    INNER JOIN study_slots ON study_sources.study = study_slots.source AND study_answers.slot = study_slots.slot
    WHERE study_sources.study = $study
    GROUP BY ALL
)

SELECT
    answers.document,
    answers.text,
    answers.n,
    models.label AS model_label,
    models.labelled_by AS model,
    models.confidence,
    corrections.label AS correction,
    corrections.labelled_by AS reviewer
FROM answers
LEFT JOIN study_labels AS models
    ON
        models.study = $study AND NOT models.is_correction
        AND answers.document = models.document AND answers.text = models.text
LEFT JOIN study_labels AS corrections
    ON
        corrections.study = $study AND corrections.is_correction
        AND answers.document = corrections.document AND answers.text = corrections.text
ORDER BY answers.document, answers.text
