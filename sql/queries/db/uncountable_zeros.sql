-- Corpora whose zeros an inventory cannot count. Format 5, which recorded no history, stored a zero without its
-- other exclusions, or with --keep zero as a pronoun.
SELECT source
FROM source_records
WHERE
    NOT contains(settings, '"history": ')
    AND 'zero' IN (SELECT form_mapping.fine_form FROM form_mapping)
    AND (
        regexp_matches(settings, '"keep": \[[^\]]*"zero"')
        OR source IN (
            SELECT tallies.source FROM stored_tallies AS tallies
            WHERE tallies.excluded = 'zero'
        )
    )
