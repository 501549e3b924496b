-- Everything that yields forms: corpora, human experiments and LLM experiments. One row per source.
WITH kept AS (
    SELECT
        source,
        count(*) AS categories,
        sum(n) AS n
    FROM category_totals
    GROUP BY source
),

left_out AS (
    SELECT
        source,
        sum(n) AS n
    FROM exclusions
    GROUP BY source
),

answered AS (
    SELECT
        source,
        count(*) AS n
    FROM slots
    GROUP BY source
)

SELECT
    source_records.source,
    source_records.kind,
    source_records.corpus,
    cast(coalesce(kept.n, 0) AS BIGINT) AS kept,
    cast(coalesce(left_out.n, 0) AS BIGINT) AS excluded,
    coalesce(kept.categories, 0) AS categories,
    coalesce(answered.n, 0) AS slots,
    source_records.origin,
    source_records.credit
FROM source_records
LEFT JOIN kept ON source_records.source = kept.source
LEFT JOIN left_out ON source_records.source = left_out.source
LEFT JOIN answered ON source_records.source = answered.source
