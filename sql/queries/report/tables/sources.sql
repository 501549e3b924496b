SELECT
    sources.source,
    sources.kind,
    sources.kept,
    sources.categories,
    nullif(sources.slots, 0) AS slots,
    string_agg(exclusions.n || ' ' || exclusions.reason, ', ' ORDER BY exclusions.reason) AS excluded
FROM sources
LEFT JOIN exclusions ON sources.source = exclusions.source
WHERE list_contains($sources, sources.source)
GROUP BY sources.source, sources.kind, sources.kept, sources.categories, sources.slots
ORDER BY list_position($sources, sources.source)
