-- Each member's own effects in one grouping of a regression, from the lowest first effect.
SELECT
    concat_ws(': ', feature, value) AS effect,
    outcome AS form,
    member,
    estimate,
    low,
    high
FROM explain_members
WHERE run = $run AND grouped_by = $grouped_by
ORDER BY min(position) OVER (PARTITION BY outcome, feature, value), estimate, member
