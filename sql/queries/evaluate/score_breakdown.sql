-- Mean JSD of each predictor by feature value, genre and the entropy of the target.
WITH parts AS (
    SELECT
        units.unit,
        features.feature AS breakdown,
        features.value
    FROM scored_units AS units
    INNER JOIN category_features AS features ON features.source = $source AND units.category = features.category
    UNION
    SELECT
        unit,
        'genre' AS breakdown,
        coalesce(genre, 'unknown') AS value
    FROM scored_units
    UNION
    SELECT
        unit,
        'entropy' AS breakdown,
        CASE WHEN entropy < 1 / 3 THEN 'low' WHEN entropy < 2 / 3 THEN 'middle' ELSE 'high' END AS value
    FROM scored_units
)

SELECT
    parts.breakdown,
    parts.value,
    scores.predictor,
    cast(sum(scores.weight) AS BIGINT) AS n,
    sum(scores.weight * scores.jsd ORDER BY scores.unit) / sum(scores.weight) AS jsd
FROM parts
INNER JOIN unit_scores AS scores ON parts.unit = scores.unit
GROUP BY parts.breakdown, parts.value, scores.predictor
ORDER BY parts.breakdown, parts.value, jsd, scores.predictor
