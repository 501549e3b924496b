-- How many of a source's submissions are repeats, how many of those no times could put in order, and the most
-- submissions that one repeating participant has.
WITH submissions AS (
    SELECT
        excluded,
        count(*) OVER (PARTITION BY participant) AS goes,
        bool_or(masked_time IS NULL) OVER (PARTITION BY participant) AS lacks_a_time
    FROM study_submissions
    WHERE source = $source AND coalesce(excluded, 'repeat') = 'repeat'
)

SELECT
    count(*) AS repeats,
    count(*) FILTER (WHERE lacks_a_time) AS untimed,
    coalesce(max(goes), 0) AS most_goes
FROM submissions
WHERE excluded = 'repeat'
