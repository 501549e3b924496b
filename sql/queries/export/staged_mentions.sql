-- A user's positioned mentions, ready for db/chain_features.sql. One row per mention.
-- An engine may run this step more than once, so a row's ordinal must follow from its values. It counts within
-- the document, since numbering a whole table would move it to one machine.
SELECT
    *,
    excluded AS history_reason,
    concat(
        document, ':', 1000000000 + row_number() OVER (PARTITION BY document ORDER BY row_order, signature)
    ) AS ordinal
FROM table_rows
