-- What one of a study's sources holds. One row per list and status.
SELECT
    submissions.source,
    submissions.list,
    coalesce(submissions.excluded, 'kept') AS status,
    count(DISTINCT submissions.submission) AS submissions,
    count(DISTINCT submissions.participant) AS participants,
    count(answers.slot) AS answers
FROM study_submissions AS submissions
LEFT JOIN study_answers AS answers
    ON submissions.source = answers.source AND submissions.submission = answers.submission
WHERE submissions.source = $source
GROUP BY ALL
ORDER BY ALL
