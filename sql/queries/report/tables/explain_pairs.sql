-- Pairwise contrasts and simple effects, in log-odds.
SELECT
    outcome,
    feature,
    within,
    a,
    b,
    estimate,
    se,
    low,
    high,
    z,
    p,
    odds_ratio,
    adjustment,
    note
FROM explain_pairs
WHERE run = $run
ORDER BY position
