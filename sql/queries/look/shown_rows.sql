-- Every mention or answer of $source, as a concordance needs it. `meets_condition` stands for the user's condition.
SELECT
    observations.id AS mention,
    observations.document,
    observations.sentence,
    observations.entity,
    coalesce(form_mapping.form, observations.fine_form) AS form,
    observations.grammatical_role,
    coalesce(observations.excluded, filter_reason) AS excluded, -- noqa: RF02
    observations.text,
    observations.start_char,
    observations.end_char,
    observations.unit = 'slot' AS is_answer,
    coalesce(fine_forms.is_zero, FALSE)
    OR coalesce(observations.start_char = observations.end_char AND observations.unit = 'mention', FALSE) AS is_zero,
    observations.extra['gloss'] AS gloss,
    observations.extra['identity'] AS identity,
    try_cast(observations.extra['position'] AS BIGINT) AS position,
    try_cast(observations.extra['antecedent_position'] AS BIGINT) AS antecedent_position,
    coalesce(meets_condition, FALSE) AS is_wanted -- noqa: RF02
FROM observations
LEFT JOIN form_mapping ON observations.fine_form = form_mapping.fine_form
LEFT JOIN fine_forms ON observations.fine_form = fine_forms.fine_form
WHERE observations.source = $source
