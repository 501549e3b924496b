-- Each system's JSD in the saved runs against $source, beside the best baseline of each run.
SELECT
    run_number,
    is_current AND n = max(n) OVER () AS is_comparable,
    run || CASE WHEN is_comparable THEN '' ELSE '*' END AS run,
    CASE WHEN kind = 'system' THEN predictor ELSE 'best baseline' END AS series,
    kind,
    jsd,
    low,
    high
FROM scores
WHERE against = $source AND feature_set IS NOT DISTINCT FROM $feature_set AND kind <> 'reference'
QUALIFY kind = 'system' OR position = min(position) OVER (PARTITION BY run_number, kind)
ORDER BY run_number, predictor
