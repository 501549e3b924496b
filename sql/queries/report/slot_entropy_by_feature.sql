SELECT
    feature,
    value,
    slots,
    mean_slot_entropy
FROM feature_entropy
WHERE value <> 'unknown'
ORDER BY feature, value
