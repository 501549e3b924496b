-- The rows of data/tallies/slots.csv: the slots of the built-in experiments, without their wording.
SELECT
    source,
    slot,
    mention,
    document,
    gap_number,
    genre,
    referent_type,
    label,
    grammatical_role,
    previous_form,
    animacy,
    sentence_recency,
    paragraph_recency,
    word_distance,
    sentence_distance,
    paragraph_distance,
    chain_position,
    antecedent_role,
    competing_referents
FROM slot_records
WHERE source IN ('wsj_human', 'wsj_gpt4', 'vareg_human')
ORDER BY ALL
