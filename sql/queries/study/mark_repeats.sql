-- Only a participant's first submission counts, or the first of each list where a person could take several.
-- Times decide if all of them have one. Otherwise the one that counted stays, or the first to be imported.
WITH candidates AS (
    SELECT
        *,
        rowid AS imported,
        CASE WHEN NOT bool_or(is_only_list IS TRUE) OVER (PARTITION BY participant) THEN list END AS task
    FROM study_submissions
    WHERE source = $source AND list IS NOT NULL AND coalesce(excluded, 'repeat') = 'repeat'
),

timed AS (
    SELECT
        *,
        CASE WHEN bool_and(masked_time IS NOT NULL) OVER (PARTITION BY participant, task) THEN masked_time END AS ended
    FROM candidates
),

ranked AS (
    SELECT
        submission,
        row_number() OVER (
            PARTITION BY participant, task ORDER BY ended ASC, excluded ASC NULLS FIRST, imported ASC
        ) AS turn
    FROM timed
)

UPDATE study_submissions
SET excluded = CASE WHEN ranked.turn > 1 THEN 'repeat' END
FROM ranked
WHERE study_submissions.source = $source AND study_submissions.submission = ranked.submission
