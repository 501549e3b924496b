-- What a regression predicts at each value of one feature, alone or by a second one, beside the raw share.
SELECT
    effects.feature,
    effects.value
    || CASE WHEN bool_or(effects.stands_apart) OVER (PARTITION BY effects.value) THEN '*' ELSE '' END AS value,
    effects.number,
    effects.by_feature,
    effects.by_value,
    effects.form,
    effects.predicted,
    effects.low,
    effects.high,
    effects.observed,
    effects.n
FROM explain_effects AS effects
WHERE effects.run = $run AND effects.feature = $feature AND effects.by_feature IS NOT DISTINCT FROM $by
ORDER BY effects.position
