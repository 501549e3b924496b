-- The gaps of every experiment, without their answers. One row per source and slot with a kept answer.
-- Participants never saw original_form, nor the previous_form that it becomes in the next gap.
WITH answered AS (
    SELECT DISTINCT
        source,
        slot
    FROM responses
    WHERE excluded IS NULL AND n > 0
),

-- A document has one row anyway. Without the grouping, DuckDB 2.0 ignores a LIMIT on a source that has no texts.
texts AS (
    SELECT
        source,
        document,
        min(helper) AS helper,
        min(text) AS text
    FROM gapped_text_records
    GROUP BY source, document
)

SELECT
    contexts.source,
    contexts.id AS slot,
    contexts.document,
    contexts.genre,
    contexts.entity AS referent,
    contexts.referent_type,
    category_of(contexts.each_computed_feature) AS category,
    contexts.each_computed_feature,
    form_mapping.form AS original_form,
    contexts.mention,
    contexts.gap_number,
    contexts.each_chain_column,
    contexts.text_givenness,
    contexts.paragraph_givenness,
    contexts.sentence_givenness,
    texts.helper,
    substring(texts.text, 1, contexts.start_char) AS left_context,
    substring(texts.text, contexts.end_char + 1) AS right_context,
    substring(texts.text, 1, contexts.start_char) || '[GAP]'
    || substring(texts.text, contexts.end_char + 1) AS context,
    contexts.extra,
    contexts.each_standard_feature
FROM contexts
INNER JOIN answered ON contexts.source = answered.source AND contexts.id = answered.slot
LEFT JOIN form_mapping ON contexts.original_fine_form = form_mapping.fine_form
LEFT JOIN texts ON contexts.source = texts.source AND contexts.document = texts.document
WHERE contexts.unit = 'slot'
