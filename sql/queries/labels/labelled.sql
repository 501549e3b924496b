-- Each row of `written` with its label. A correction outranks a model's label, and then a gap's own label the text's.
SELECT
    written.*,
    chosen.label,
    chosen.labelled_by
FROM written
LEFT JOIN LATERAL (
    SELECT
        labels.label,
        labels.labelled_by
    FROM study_labels AS labels
    WHERE
        labels.study = $key AND labels.document = written.document AND labels.text = written.text
        AND coalesce(labels.slot, written.slot) = written.slot
    ORDER BY labels.is_correction DESC, labels.slot IS NULL ASC
    LIMIT 1
) AS chosen ON TRUE
