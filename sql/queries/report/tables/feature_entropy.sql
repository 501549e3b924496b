SELECT
    feature,
    value,
    n,
    entropy
FROM feature_entropy
WHERE source = $source
QUALIFY row_number() OVER (PARTITION BY feature ORDER BY n DESC, value ASC) <= 20
ORDER BY feature, value
