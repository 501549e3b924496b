-- Comparisons take the document as their unit.

ALTER TABLE run_comparisons ADD COLUMN p_value DOUBLE;
ALTER TABLE run_comparisons ADD COLUMN resampled TEXT DEFAULT 'mentions';
ALTER TABLE run_comparisons ADD COLUMN is_lower_bound BOOLEAN DEFAULT TRUE;
ALTER TABLE run_size_curves ADD COLUMN is_lower_bound BOOLEAN;

-- These results took mentions to be independent, or mixed rows that were scored on different slots.
UPDATE run_sources SET fingerprint = 'outdated'
WHERE run IN (
    SELECT run_comparisons.run FROM run_comparisons
    UNION
    SELECT run_size_curves.run FROM run_size_curves
    WHERE run_size_curves.unit = 'mentions'
    UNION
    SELECT run_leaderboards.run FROM run_leaderboards
);
