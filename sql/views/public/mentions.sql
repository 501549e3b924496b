-- The mentions of every corpus, excluded ones too. One row per mention or a tally of them: use sum(n).
-- To count forms, use choices.
SELECT
    contexts.source,
    contexts.mention,
    contexts.document,
    contexts.genre,
    contexts.entity,
    contexts.referent_type,
    contexts.original_text AS text,
    contexts.original_label AS label,
    form_mapping.form,
    category_of(contexts.each_computed_feature) AS category,
    contexts.each_computed_feature,
    coalesce(
        CASE WHEN form_mapping.form IS NULL AND contexts.original_fine_form = 'zero' THEN 'zero' END,
        contexts.mention_excluded,
        contexts.filter_reason,
        CASE WHEN form_mapping.form IS NULL THEN contexts.original_fine_form END
    ) AS excluded,
    contexts.mention_count AS n,
    contexts.each_chain_column,
    contexts.text_givenness,
    contexts.paragraph_givenness,
    contexts.sentence_givenness,
    contexts.paragraph,
    contexts.sentence,
    contexts.first_word,
    contexts.last_word,
    contexts.start_char,
    contexts.end_char,
    contexts.extra,
    contexts.each_annotation,
    contexts.each_standard_feature,
    contexts.each_measure
FROM contexts
LEFT JOIN form_mapping ON contexts.original_fine_form = form_mapping.fine_form
WHERE contexts.unit = 'mention'
