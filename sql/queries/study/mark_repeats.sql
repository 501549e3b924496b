-- Of a participant's submissions of one list, only the first counts. $in_order has all the source's, earliest first.
UPDATE study_submissions
SET excluded = CASE WHEN ranked.turn > 1 THEN 'repeat' END
FROM (
    SELECT
        own.submission,
        row_number() OVER (
            PARTITION BY own.participant, own.list ORDER BY list_position($in_order, own.submission)
        ) AS turn
    FROM study_submissions AS own
    WHERE own.source = $source AND own.list IS NOT NULL AND coalesce(own.excluded, 'repeat') = 'repeat'
) AS ranked
WHERE study_submissions.source = $source AND study_submissions.submission = ranked.submission
