-- Where each stored result came from. One row per run. A regression on a file has no sources.
SELECT
    run_records.run,
    string_agg(run_sources.source, ', ' ORDER BY run_sources.source) AS sources,
    min(CASE
        WHEN run_sources.fingerprint = source_records.fingerprint THEN 1 WHEN run_sources.source IS NOT NULL THEN 0
    END) = 1 AS is_current,
    run_records.feature_set,
    run_records.seed,
    run_records.settings,
    run_records.versions
FROM run_records
LEFT JOIN run_sources ON run_records.run = run_sources.run
LEFT JOIN source_records ON run_sources.source = source_records.source
GROUP BY run_records.run, run_records.feature_set, run_records.seed, run_records.settings, run_records.versions
