-- The text of each corpus that was loaded with it. One row per sentence.
SELECT
    source,
    document,
    paragraph,
    sentence,
    text
FROM sentence_records
