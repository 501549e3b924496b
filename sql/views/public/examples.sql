-- Real examples of each category. One row per kept mention or answer whose wording and context are known.
-- A corpus that has no sentences gets the context of those mentions that were an experiment's slots.
WITH as_slots AS (
    SELECT
        source_records.corpus,
        slot_records.mention,
        slot_records.slot,
        substring(texts.text, 1, slot_records.start_char) AS left_context,
        substring(texts.text, slot_records.end_char + 1) AS right_context,
        row_number() OVER (
            PARTITION BY source_records.corpus, slot_records.mention ORDER BY slot_records.source, slot_records.slot
        ) AS place
    FROM slot_records
    INNER JOIN source_records ON slot_records.source = source_records.source
    INNER JOIN gapped_text_records AS texts
        ON slot_records.source = texts.source AND slot_records.document = texts.document
    WHERE slot_records.start_char IS NOT NULL
)

SELECT
    mentions.source,
    mentions.mention,
    mentions.document,
    mentions.genre,
    mentions.category,
    mentions.each_feature,
    mentions.form,
    substring(sentences.text, 1, mentions.start_char) AS left_context,
    substring(sentences.text, mentions.start_char + 1, mentions.end_char - mentions.start_char) AS text,
    substring(sentences.text, mentions.end_char + 1) AS right_context,
    cast(NULL AS TEXT) AS slot
FROM mentions
INNER JOIN sentence_records AS sentences
    ON
        mentions.source = sentences.source
        AND mentions.document = sentences.document
        AND mentions.sentence = sentences.sentence
WHERE mentions.excluded IS NULL AND mentions.start_char IS NOT NULL
UNION ALL
SELECT
    mentions.source,
    mentions.mention,
    mentions.document,
    mentions.genre,
    mentions.category,
    mentions.each_feature,
    mentions.form,
    as_slots.left_context,
    mentions.text,
    as_slots.right_context,
    as_slots.slot
FROM mentions
INNER JOIN as_slots ON mentions.source = as_slots.corpus AND mentions.mention = as_slots.mention
WHERE mentions.excluded IS NULL AND mentions.start_char IS NULL AND mentions.text IS NOT NULL AND as_slots.place = 1
UNION ALL
SELECT
    source,
    mention,
    document,
    genre,
    category,
    each_feature,
    form,
    left_context,
    text,
    right_context,
    slot
FROM choices
WHERE slot IS NOT NULL AND text IS NOT NULL AND left_context IS NOT NULL
