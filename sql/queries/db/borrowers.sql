-- The experiments and studies on $corpus, each with the table that holds its slots.
SELECT
    source AS name,
    'slot_records' AS slots_table,
    origin,
    settings
FROM source_records
WHERE corpus = $corpus
UNION ALL
SELECT
    study AS name,
    'study_slots' AS slots_table,
    'study' AS origin,
    '{}' AS settings
FROM study_records
WHERE corpus = $corpus
ORDER BY name
