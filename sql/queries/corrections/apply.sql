-- Writes the corrections that fit into the mentions of $source. $fields are the ones that are no codes.
UPDATE mention_records AS mentions
SET
    label = coalesce(changes.fields['form'], mentions.label),
    fine_form = coalesce(changes.fields['form'], mentions.fine_form),
    grammatical_role = coalesce(changes.fields['grammatical_role'], mentions.grammatical_role),
    animacy = coalesce(changes.fields['animacy'], mentions.animacy),
    excluded = if(map_contains(changes.fields, 'excluded'), changes.fields['excluded'], mentions.excluded),
    history_reason = if(map_contains(changes.fields, 'excluded'), changes.fields['excluded'], mentions.history_reason),
    extra = if(changes.codes IS NULL, mentions.extra, map_concat(coalesce(mentions.extra, map()), changes.codes))
FROM (
    SELECT
        ordinal,
        map(list(name), list(value)) AS fields,
        map_from_entries(list((name, value) ORDER BY name) FILTER (NOT list_contains($fields, name))) AS codes
    FROM correction_records
    WHERE source = $source AND ordinal IS NOT NULL
    GROUP BY ordinal
) AS changes
WHERE mentions.source = $source AND mentions.ordinal = changes.ordinal
