-- What some of a study's sources hold. One row per source, list and status.
SELECT
    submissions.source,
    submissions.list,
    coalesce(submissions.excluded, 'kept') AS status,
    count(DISTINCT submissions.submission) AS submissions,
    count(DISTINCT submissions.participant) AS participants,
    count(study_slots.slot) AS answers
FROM study_submissions AS submissions
LEFT JOIN study_answers AS answers
    ON submissions.source = answers.source AND submissions.submission = answers.submission
LEFT JOIN study_slots ON answers.slot = study_slots.slot AND study_slots.source = $study
WHERE list_contains($sources, submissions.source)
GROUP BY ALL
ORDER BY ALL
