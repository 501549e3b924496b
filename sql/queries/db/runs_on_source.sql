-- The runs to delete with a source. A built-in source is reloaded often, so its runs stay, and its fingerprint
-- tells whether they are stale. So do saved scores, which cannot be computed again.
SELECT run_sources.run FROM run_sources
INNER JOIN source_records ON run_sources.source = source_records.source
WHERE
    run_sources.source = $source AND source_records.origin NOT IN ('tallies', 'full')
    AND run_sources.run NOT IN (SELECT saved.run FROM run_evaluations AS saved)
