-- Every mention or answer of $source, as a concordance needs it. `meets_condition` stands for the user's condition.
SELECT
    id AS mention,
    document,
    sentence,
    entity,
    coalesce(form_mapping.form, observations.fine_form) AS form,
    grammatical_role,
    coalesce(excluded, filter_reason) AS excluded,
    text,
    start_char,
    end_char,
    unit = 'slot' AS is_answer,
    coalesce(fine_forms.is_zero, FALSE) OR coalesce(start_char = end_char AND unit = 'mention', FALSE) AS is_zero,
    extra['gloss'] AS gloss,
    extra['identity'] AS identity,
    try_cast(extra['position'] AS BIGINT) AS position,
    try_cast(extra['antecedent_position'] AS BIGINT) AS antecedent_position,
    coalesce(meets_condition, FALSE) AS is_wanted
FROM observations
LEFT JOIN form_mapping ON observations.fine_form = form_mapping.fine_form
LEFT JOIN fine_forms ON observations.fine_form = fine_forms.fine_form
WHERE source = $source
