-- Each distinct wording of `written` in a text, with its model's label and its correction.
-- Its uses in a gap that has a label of its own are a row apart.
WITH labels AS (
    SELECT * FROM study_labels
    WHERE study = $key
),

gaps_apart AS (
    SELECT DISTINCT
        slot,
        text
    FROM labels
    WHERE slot IS NOT NULL
),

answers AS (
    SELECT
        written.document,
        written.text,
        gaps_apart.slot,
        cast(sum(written.n) AS BIGINT) AS n
    FROM written
    LEFT JOIN gaps_apart ON written.slot = gaps_apart.slot AND written.text = gaps_apart.text
    GROUP BY ALL
)

SELECT
    answers.document,
    answers.text,
    answers.slot,
    answers.n,
    arg_max(labels.label, labels.slot IS NOT NULL) FILTER (WHERE NOT labels.is_correction) AS model_label,
    arg_max(labels.labelled_by, labels.slot IS NOT NULL) FILTER (WHERE NOT labels.is_correction) AS model,
    arg_max(labels.confidence, labels.slot IS NOT NULL) FILTER (WHERE NOT labels.is_correction) AS confidence,
    arg_max(labels.label, labels.slot IS NOT NULL) FILTER (WHERE labels.is_correction) AS correction,
    arg_max(labels.labelled_by, labels.slot IS NOT NULL) FILTER (WHERE labels.is_correction) AS reviewer
FROM answers
LEFT JOIN labels
    ON
        answers.document = labels.document AND answers.text = labels.text
        AND (labels.slot IS NULL OR answers.slot = labels.slot)
GROUP BY answers.document, answers.text, answers.slot, answers.n
ORDER BY answers.document, answers.text, answers.slot NULLS FIRST
