-- The stored regressions of a source that are still true of it, under one feature set.
SELECT DISTINCT runs.run
FROM runs
INNER JOIN explain_fits ON runs.run = explain_fits.run
WHERE explain_fits.source = $source AND runs.is_current AND runs.feature_set IS NOT DISTINCT FROM $feature_set
ORDER BY runs.run
