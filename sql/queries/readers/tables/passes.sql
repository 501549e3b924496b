-- Groups whole documents into passes of about $size rows. Where a file keeps each document's rows together,
-- a pass is a narrow range of rows, and reads no others.
SELECT
    document,
    min(ordinal) AS first_row,
    max(ordinal) AS last_row,
    (sum(count(*)) OVER (ORDER BY min(ordinal)) - 1) // $size AS pass
FROM table_rows
GROUP BY document
