-- Internal. For each slot, the answers in the experiment's other documents. One row per source, slot and form.
-- Unless every slot has a document, each slot is held out alone.
WITH placed AS (
    SELECT
        source,
        slot,
        CASE
            WHEN count(document) OVER (PARTITION BY source) = count(*) OVER (PARTITION BY source) THEN document
            ELSE slot
        END AS document,
        category,
        original_form,
        form,
        n
    FROM parallel_distribution
)

SELECT
    source,
    slot,
    document,
    category,
    original_form,
    form,
    n,
    sum(n) OVER (PARTITION BY source, form) - sum(n) OVER (PARTITION BY source, form, document) AS in_any_slot,
    sum(n) OVER (PARTITION BY source, form, category)
    - sum(n) OVER (PARTITION BY source, form, category, document) AS in_same_category,
    sum(n) OVER (PARTITION BY source, form, original_form)
    - sum(n) OVER (PARTITION BY source, form, original_form, document) AS for_same_original
FROM placed
