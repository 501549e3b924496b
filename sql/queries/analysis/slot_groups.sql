-- The unit of group_counts.sql that each of an experiment's slots belongs to.
SELECT
    slots.slot,
    CASE WHEN $by_document THEN coalesce(mentions.document, slots.document) ELSE slots.slot END AS unit
FROM slots
LEFT JOIN mentions ON mentions.source = $source AND slots.mention = mentions.mention
WHERE slots.source = $experiment
