-- What each source leaves out, and why. One row per source and reason.
SELECT
    source,
    excluded AS reason,
    cast(sum(n) AS BIGINT) AS n
FROM (
    SELECT
        source,
        excluded,
        n
    FROM form_tallies
    UNION ALL
    -- An answer to a gap that does not exist has no context, so the tallies cannot hold it.
    SELECT
        source,
        excluded,
        n
    FROM response_records
    WHERE slot IS NULL
) AS counted
WHERE excluded IS NOT NULL
GROUP BY source, excluded
