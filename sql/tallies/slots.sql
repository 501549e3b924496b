-- The rows of data/tallies/slots.csv: the slots of the built-in experiments, without their wording.
SELECT
    source,
    slot,
    document,
    gap_number,
    genre,
    referent_type,
    label,
    grammatical_role,
    previous_form,
    animacy,
    sentence_recency,
    paragraph_recency
FROM slot_records
WHERE source IN ('wsj_human', 'wsj_gpt4', 'vareg_human')
ORDER BY ALL
