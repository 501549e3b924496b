-- Real examples of each category. One row per kept mention that has its sentence.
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
    substring(sentences.text, mentions.end_char + 1) AS right_context
FROM mentions
INNER JOIN sentence_records AS sentences
    ON
        mentions.source = sentences.source
        AND mentions.document = sentences.document
        AND mentions.sentence = sentences.sentence
WHERE mentions.excluded IS NULL AND mentions.start_char IS NOT NULL
