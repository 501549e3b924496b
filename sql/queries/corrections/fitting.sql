-- Finds the mention of each correction. It fits only if the mention still has the value that was corrected, or the
-- new one.
UPDATE correction_records AS corrections
SET
    ordinal = (
        SELECT anchors.ordinal
        FROM anchors
        WHERE anchors.anchor = corrections.anchor AND list_contains(
            [coalesce(corrections.original, ''), coalesce(corrections.value, '')],
            coalesce(
                CASE corrections.name
                    WHEN 'form' THEN anchors.form
                    WHEN 'grammatical_role' THEN anchors.grammatical_role
                    WHEN 'animacy' THEN anchors.animacy
                    WHEN 'excluded' THEN anchors.excluded
                END,
                ''
            )
        )
    )
WHERE source = $source
