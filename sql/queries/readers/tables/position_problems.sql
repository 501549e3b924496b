-- Positions that would make a chain wrong. One row a problem.
WITH sentences AS (
    SELECT
        arg_min(ordinal, start_word) AS ordinal,
        min(start_word) < lag(max(start_word)) OVER (PARTITION BY document ORDER BY paragraph, sentence) AS goes_back
    FROM placed_rows
    WHERE $words_run_on
    GROUP BY document, paragraph, sentence
)

SELECT
    ordinal,
    'start_word is lower than in an earlier sentence. If it counts within the sentence, name it first_word' AS problem
FROM sentences
WHERE goes_back
UNION ALL
SELECT
    ordinal,
    'the mention ends before it starts' AS problem
FROM placed_rows
WHERE end_word < start_word
UNION ALL
SELECT
    max(ordinal) AS ordinal,
    'an earlier row has the same document, entity, position and form. Remove one' AS problem
FROM placed_rows
WHERE start_word IS NOT NULL AND excluded IS NULL
GROUP BY document, entity, paragraph, sentence, start_word, end_word, label
HAVING count(*) > 1
ORDER BY ordinal
LIMIT 10
