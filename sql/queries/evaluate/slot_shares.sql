-- For each slot of `matched_answers`: how many answers are unacceptable, and the chance that a person wrote the same
-- words. `same` of the `kept` answers of people there have that wording. With $are_theirs, none matches itself.
WITH chances AS (
    SELECT
        slot,
        n,
        is_kept,
        cast($are_theirs AND is_kept AS INTEGER) AS itself,
        CASE WHEN has_text THEN (same - itself) / nullif(kept - itself, 0) END AS chance
    FROM matched_answers
)

SELECT
    slot,
    coalesce(sum(n) FILTER (NOT is_kept), 0) AS unacceptable,
    sum(n * chance) / nullif(sum(n) FILTER (chance IS NOT NULL), 0) AS wording_match
FROM chances
GROUP BY slot
