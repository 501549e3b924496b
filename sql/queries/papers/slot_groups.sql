-- The unit of $source that each of an experiment's slots belongs to: that of its mention, or else its own.
WITH units AS (
    SELECT
        source,
        unit,
        id,
        mention,
        refvar_unit
    FROM contexts
    WHERE source IN ($source, $experiment)
)

SELECT
    slots.id AS slot,
    coalesce(mentions.refvar_unit, slots.refvar_unit) AS unit
FROM units AS slots
LEFT JOIN units AS mentions
    ON mentions.source = $source AND mentions.unit = 'mention' AND slots.mention = mentions.mention
WHERE slots.source = $experiment AND slots.unit = 'slot'
