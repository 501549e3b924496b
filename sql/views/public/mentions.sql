-- The mentions of every corpus, excluded ones too. One row a mention or a tally of them: use sum(n).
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
    coalesce(
        contexts.mention_excluded,
        CASE WHEN form_mapping.form IS NULL THEN contexts.original_fine_form END
    ) AS excluded,
    contexts.mention_count AS n,
    contexts.word_distance,
    contexts.sentence_distance,
    contexts.paragraph_distance,
    contexts.chain_position,
    contexts.antecedent_role,
    contexts.competing_referents,
    contexts.text_givenness,
    contexts.paragraph_givenness,
    contexts.sentence_givenness,
    contexts.paragraph,
    contexts.sentence,
    contexts.first_word,
    contexts.last_word,
    contexts.start_char,
    contexts.end_char,
    contexts.extra
FROM contexts
LEFT JOIN form_mapping ON contexts.original_fine_form = form_mapping.fine_form
WHERE contexts.unit = 'mention'
