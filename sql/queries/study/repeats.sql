-- How many of a source's submissions are repeats, and how many of those no times could put in order.
WITH submissions AS (
    SELECT
        excluded,
        bool_or(masked_time IS NULL) OVER (PARTITION BY participant) AS lacks_a_time
    FROM study_submissions
    WHERE source = $source AND coalesce(excluded, 'repeat') = 'repeat'
)

SELECT
    count(*) AS repeats,
    count(*) FILTER (WHERE lacks_a_time) AS untimed
FROM submissions
WHERE excluded = 'repeat'
