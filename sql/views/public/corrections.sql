-- What `refvar review` has changed in corpora, or added to them. One row per mention and corrected column.
SELECT
    corrections.source,
    coalesce(mentions.mention, cast(mentions.ordinal AS TEXT)) AS mention,
    corrections.document,
    corrections.text,
    corrections.name AS corrected_column,
    corrections.original AS original_value,
    corrections.value AS corrected_value,
    corrections.reviewer,
    mentions.ordinal IS NOT NULL AS is_applied
FROM correction_records AS corrections
LEFT JOIN mention_records AS mentions
    ON corrections.source = mentions.source AND corrections.ordinal = mentions.ordinal
