-- Slots whose rows disagree on something that belongs to the slot. One row per slot and column.
WITH variants AS (
    SELECT
        slot,
        name,
        min(value) AS value,
        min(ordinal) AS ordinal
    FROM slot_values
    GROUP BY slot, name, CASE WHEN name IN ('document', 'mention') THEN value ELSE lower(value) END
)

SELECT
    slot,
    name,
    min(ordinal) AS first_row,
    arg_min(value, ordinal) AS first_value,
    max(ordinal) AS last_row,
    arg_max(value, ordinal) AS last_value
FROM variants
GROUP BY slot, name
HAVING count(*) > 1
ORDER BY last_row, name
LIMIT 20
