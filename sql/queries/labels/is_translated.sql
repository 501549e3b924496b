-- Whether a study, or the study that collected a source, states another language than English for its pages.
SELECT count(*) > 0 AS is_translated
FROM study_records
LEFT JOIN study_sources ON study_records.study = study_sources.study
WHERE
    CASE WHEN $is_study THEN study_records.study ELSE study_sources.source END = $owner
    AND lower(regexp_extract(study_records.page_words, '(?im)^\s*language\s*=\s*([a-z]+)', 1)) NOT IN ('', 'en')
