-- What looks wrong in the sources just loaded. One row per warning.
WITH by_role AS (
    SELECT
        source,
        grammatical_role,
        sum(n) AS n,
        count(DISTINCT fine_form) AS forms,
        min(CASE fine_form WHEN 'empty' THEN 'zero' ELSE fine_form END) AS form
    FROM stored_tallies
    WHERE list_contains($sources, source) AND excluded IS NULL AND n > 0 AND grammatical_role <> 'unknown'
    GROUP BY source, grammatical_role
),

redacted AS (
    SELECT
        source,
        document,
        count(*) AS n
    FROM mention_records
    WHERE list_contains($sources, source) AND starts_with(text, '_') AND trim(text, '_ ') = ''
    GROUP BY source, document
    HAVING count(*) > 1
),

personless_zeros AS (
    SELECT
        zeros.source,
        count(*) AS n
    FROM mention_records AS zeros
    WHERE
        list_contains($sources, zeros.source) AND starts_with(zeros.fine_form, 'zero') AND zeros.excluded IS NULL
        AND zeros.extra['person'] IS NULL
        AND EXISTS (
            SELECT 1 FROM mention_records AS speakers
            WHERE
                speakers.source = zeros.source AND speakers.document = zeros.document
                AND speakers.entity = zeros.entity AND speakers.excluded = 'first_second_person'
        )
    GROUP BY zeros.source
)

SELECT
    format(
        '{}: {:,} zeros have no Person, and so are not excluded, although their chains have first or second person.',
        source, n
    ) AS warning
FROM personless_zeros
UNION ALL
SELECT
    format(
        '{}: all {:,} mentions with the role {} are {}. Check how roles and forms are annotated.',
        source, cast(n AS BIGINT), grammatical_role, form
    ) AS warning
FROM by_role
WHERE forms = 1 AND n >= 20
UNION ALL
SELECT
    format(
        '{} has roles of its own: {}. If one means subject, object or possessive, say so with --label.',
        source, array_to_string(list(left(grammatical_role, 40) ORDER BY n DESC, grammatical_role ASC)[:20], ', ')
    ) AS warning
FROM by_role
WHERE
    grammatical_role NOT IN (
        SELECT labels.value FROM feature_labels AS labels
        WHERE labels.feature = 'grammatical_role'
    )
GROUP BY source
UNION ALL
SELECT
    format(
        '{}: the text looks redacted. {:,} mentions are only underscores (first in {}), so their wording and '
        || 'lemmas are missing. Restore the text, as the corpus explains, before you quote it or design a study.',
        source, cast(sum(n) AS BIGINT), coalesce(min(document), 'no document')
    ) AS warning
FROM redacted
GROUP BY source
ORDER BY warning
