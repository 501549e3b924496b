-- Whether sentence numbers start again in each paragraph, so that they cannot be subtracted.
SELECT count(*) > 0 AS restart
FROM (
    SELECT min(sentence) <= lag(max(sentence)) OVER (PARTITION BY document ORDER BY paragraph) AS goes_back
    FROM table_rows
    GROUP BY document, paragraph
) AS paragraphs
WHERE goes_back
