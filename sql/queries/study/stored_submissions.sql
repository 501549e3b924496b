-- A source's submissions, each with its slots and their answers in step.
WITH answers AS (
    SELECT
        submission,
        list(slot ORDER BY slot) AS slots,
        list(text ORDER BY slot) AS texts
    FROM study_answers
    -- A source that was dropped during a redraw keeps its answers to the gaps that went.
    WHERE source = $source AND list_contains($slots, slot)
    GROUP BY submission
)

SELECT
    submissions.submission,
    submissions.participant,
    submissions.list,
    -- That one is decided anew at each import.
    nullif(submissions.excluded, 'repeat') AS excluded,
    submissions.details,
    answers.slots,
    answers.texts
FROM study_submissions AS submissions
LEFT JOIN answers ON submissions.submission = answers.submission
WHERE submissions.source = $source
