-- Each speaker's or item's own effects.
SELECT
    outcome,
    grouped_by,
    member,
    feature,
    value,
    estimate,
    se,
    low,
    high,
    n,
    chosen
FROM explain_members
WHERE run = $run
ORDER BY position
