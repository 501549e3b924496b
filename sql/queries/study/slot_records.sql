-- A study's gaps, as rows of one of its sources.
SELECT study_slots.* REPLACE (study_texts.subject AS referent)
FROM study_slots
INNER JOIN study_texts ON study_slots.source = study_texts.study AND study_slots.document = study_texts.document
WHERE study_slots.source = $study
