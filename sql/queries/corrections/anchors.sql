-- Each mention of $source as it was loaded, with an anchor that finds it again after another load, or finds nothing.
-- An anchor digests the mention's place, words and sentence, and counts any rows that are alike in all of those.
-- A row that has neither an id nor words goes by its values instead, apart from the $added columns.
WITH loaded AS (
    SELECT
        mentions.ordinal,
        mentions.document,
        mentions.text,
        if(before.ordinal IS NULL, mentions.fine_form, before.fine_form) AS form,
        if(before.ordinal IS NULL, mentions.grammatical_role, before.grammatical_role) AS grammatical_role,
        if(before.ordinal IS NULL, mentions.animacy, before.animacy) AS animacy,
        if(before.ordinal IS NULL, mentions.excluded, before.excluded) AS excluded,
        list_sort(list_filter(
            coalesce(map_entries(mentions.extra), []),
            LAMBDA one: NOT list_contains($added, one.key) -- noqa: RF01, RF02
        )) AS own_values,
        cast((
            mentions.document, mentions.mention, mentions.entity, mentions.text, mentions.paragraph, mentions.sentence,
            mentions.first_word, mentions.start_word, sentences.text
        ) AS TEXT) AS place,
        mentions.mention IS NULL AND mentions.text IS NULL AS is_bare
    FROM mention_records AS mentions
    LEFT JOIN uncorrected_mentions AS before ON mentions.source = before.source AND mentions.ordinal = before.ordinal
    LEFT JOIN sentence_records AS sentences
        ON
            mentions.source = sentences.source AND mentions.document = sentences.document
            AND mentions.sentence = sentences.sentence
    WHERE mentions.source = $source
),

digested AS (
    SELECT
        * EXCLUDE (own_values, place, is_bare),
        md5(place || if(is_bare, cast((form, grammatical_role, animacy, own_values) AS TEXT), '')) AS digest
    FROM loaded
)

SELECT
    * EXCLUDE (digest),
    'm' || left(md5(concat_ws(
        '/', digest, row_number() OVER (PARTITION BY digest ORDER BY ordinal), count(*) OVER (PARTITION BY digest)
    )), 16) AS anchor
FROM digested
