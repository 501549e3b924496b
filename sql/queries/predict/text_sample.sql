-- Some of the text of $source, to tell its language by. NULL if it has none.
WITH texts AS (
    SELECT text FROM gapped_text_records
    WHERE source = $source
    UNION ALL
    SELECT text FROM sentence_records
    WHERE source = $source
),

chosen AS (
    SELECT left(text, 500) AS opening FROM texts
    ORDER BY hash(text)
    LIMIT 200
)

SELECT string_agg(opening, ' ') AS sample FROM chosen
