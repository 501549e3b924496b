-- The gaps of every experiment, without their answers. One row a slot that has a kept answer.
-- Participants never saw original_form, nor the previous_form that it becomes in the next gap.
WITH answered AS (
    SELECT DISTINCT
        source,
        slot
    FROM responses
    WHERE excluded IS NULL AND n > 0
)

SELECT
    contexts.source,
    contexts.id AS slot,
    contexts.document,
    contexts.genre,
    contexts.entity AS referent,
    contexts.referent_type,
    concat(
        'role=', contexts.grammatical_role,
        ' | previous=', contexts.previous_form,
        ' | animacy=', contexts.animacy,
        ' | sentence=', contexts.sentence_recency,
        ' | paragraph=', contexts.paragraph_recency
    ) AS category,
    contexts.grammatical_role,
    contexts.previous_form,
    contexts.animacy,
    contexts.sentence_recency,
    contexts.paragraph_recency,
    form_mapping.form AS original_form,
    contexts.mention,
    contexts.gap_number,
    contexts.word_distance,
    contexts.sentence_distance,
    contexts.paragraph_distance,
    contexts.chain_position,
    contexts.antecedent_role,
    contexts.competing_referents,
    contexts.text_givenness,
    contexts.paragraph_givenness,
    contexts.sentence_givenness,
    texts.helper,
    substring(texts.text, 1, contexts.start_char) AS left_context,
    substring(texts.text, contexts.end_char + 1) AS right_context,
    substring(texts.text, 1, contexts.start_char) || '[GAP]'
    || substring(texts.text, contexts.end_char + 1) AS context,
    contexts.extra
FROM contexts
INNER JOIN answered ON contexts.source = answered.source AND contexts.id = answered.slot
LEFT JOIN form_mapping ON contexts.original_fine_form = form_mapping.fine_form
LEFT JOIN gapped_text_records AS texts
    ON contexts.source = texts.source AND contexts.document = texts.document
WHERE contexts.unit = 'slot'
