-- A study's texts, as rows of one of its sources.
SELECT
    document,
    list,
    subject || CASE WHEN pronouns = '' THEN '' ELSE ' (' || pronouns || ')' END AS subject,
    nullif(helper, '') AS helper,
    text
FROM study_texts
WHERE study = $study
