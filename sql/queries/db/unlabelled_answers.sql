-- The sources with answers that the rules for another language than English left open: how many those are, and the
-- study that collected them, if one did.
SELECT
    response_records.source,
    study_sources.study,
    sum(response_records.n) AS answers
FROM response_records
LEFT JOIN study_sources ON response_records.source = study_sources.source
WHERE response_records.excluded = 'unlabelled' AND response_records.labelled_by LIKE 'rules:%'
GROUP BY response_records.source, study_sources.study
