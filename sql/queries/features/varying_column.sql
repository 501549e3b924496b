-- For each experiment in which a user's column varies within a slot, one such slot and two of its values.
WITH varying AS (
    SELECT
        source,
        slot,
        min(coalesce(extra[$name], '')) AS one,
        max(coalesce(extra[$name], '')) AS other
    FROM response_records
    GROUP BY source, slot
    HAVING one <> other
)

SELECT DISTINCT ON (source)
    source,
    slot,
    one,
    other
FROM varying
ORDER BY source, slot
