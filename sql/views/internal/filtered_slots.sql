-- Internal. The slots that fail the feature set's condition. One row per source and slot.
SELECT
    source,
    id AS slot
FROM contexts
WHERE unit = 'slot' AND filter_reason IS NOT NULL
