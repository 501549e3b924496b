-- Positions that would make a chain wrong. problem is NULL in a sound row, since a filter here would make
-- Spark plan for minutes. A has_ parameter says that the table has that column.
WITH sentences AS (
    SELECT
        document,
        min(ordinal) AS ordinal,
        min(start_word) < lag(max(start_word)) OVER (PARTITION BY document ORDER BY paragraph, sentence) AS goes_back,
        paragraph IS NULL AND count(paragraph) OVER (PARTITION BY document) > 0 AS lacks_paragraph
    FROM placed_rows
    WHERE $has_start_word OR $has_paragraph
    GROUP BY document, paragraph, sentence
)

SELECT
    ordinal,
    document,
    CASE
        WHEN document IS NULL THEN 'document is empty, so the mention has no place in a chain'
        WHEN $has_sentence AND sentence IS NULL THEN 'sentence is empty, so the mention has no place in a chain'
        WHEN ($has_start_word OR $has_first_word) AND start_word IS NULL
            THEN 'the word position is empty, so the mention has no place in a chain'
        WHEN n <> 1 THEN 'a row with a position is one mention, but its n is not 1'
        WHEN end_word < start_word - CASE WHEN fine_form = 'empty' THEN 1 ELSE 0 END
            THEN 'the mention ends before it starts'
    END AS problem
FROM placed_rows
UNION ALL
SELECT
    ordinal,
    document,
    CASE
        WHEN lacks_paragraph THEN 'paragraph is empty in only some rows of the document'
        WHEN $has_start_word AND goes_back
            THEN 'start_word is lower than in an earlier sentence. If it counts within one, name it first_word'
    END AS problem
FROM sentences
UNION ALL
SELECT
    max(CASE WHEN excluded IS NULL THEN ordinal END) AS ordinal,
    document,
    'an earlier row has the same document, entity, position and form. Remove one' AS problem
FROM placed_rows
WHERE ($has_start_word OR $has_first_word) AND entity IS NOT NULL
GROUP BY document, entity, paragraph, sentence, start_word, end_word, label
HAVING count(CASE WHEN excluded IS NULL THEN start_word END) > 1
