-- Mentions that wait for chain_features.sql: the columns of mention_records, and word offsets in the document.
CREATE OR REPLACE TEMPORARY TABLE staged_mentions AS
SELECT
    *,
    cast(NULL AS BIGINT) AS start_word,
    cast(NULL AS BIGINT) AS end_word
FROM mention_records
WHERE FALSE
