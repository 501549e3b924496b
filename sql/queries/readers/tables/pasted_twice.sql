-- The first of `placed_rows` at which a document starts again, with two rows in a row that it has had before.
WITH paired AS (
    SELECT
        ordinal,
        document,
        place < lag(place) OVER in_order AS goes_back,
        hash(cells, lead(cells) OVER in_order) AS pair
    FROM placed_rows
    WINDOW in_order AS (PARTITION BY document ORDER BY ordinal)
)

SELECT ordinal
FROM paired
QUALIFY goes_back AND ordinal > min(ordinal) OVER (PARTITION BY document, pair)
ORDER BY ordinal
LIMIT 1
