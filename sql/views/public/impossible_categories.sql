-- Categories whose standard features contradict each other. They are kept as published. One row per source
-- and category.
WITH judged AS (
    SELECT
        *,
        CASE
            WHEN
                'first_mention' IN (previous_form, sentence_recency, paragraph_recency)
                AND (
                    previous_form NOT IN ('first_mention', 'unknown')
                    OR sentence_recency NOT IN ('first_mention', 'unknown')
                    OR paragraph_recency NOT IN ('first_mention', 'unknown')
                )
                THEN 'a first mention by one feature and a later mention by another'
            WHEN sentence_recency = 'same' AND paragraph_recency = 'different'
                THEN 'the same sentence in a different paragraph'
        END AS reason
    FROM category_totals
)

SELECT *
FROM judged
WHERE reason IS NOT NULL
