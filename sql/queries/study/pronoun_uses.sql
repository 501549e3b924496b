-- The pronouns of one word that a corpus counts, other than possessives, with their morphology. One row per mention.
SELECT
    document,
    entity,
    lower(text) AS wording,
    coalesce(lemma, lower(text)) AS lemma,
    gender,
    number,
    grammatical_role = 'subject' AS is_subject
FROM mentions
WHERE
    source = $corpus AND excluded IS NULL AND form = 'pronoun' AND grammatical_role <> 'possessive'
    AND regexp_full_match(text, '\S+')
