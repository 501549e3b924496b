-- The answers of a source that was loaded as strings, each in the document that an experiment has for its slot.
SELECT
    answers.ordinal,
    coalesce(gaps.document, gaps.slot) AS document,
    answers.slot,
    answers.participant,
    coalesce(answers.text, '') AS text,
    answers.n,
    FALSE AS is_a_persons,
    -- These two follow from a label. Any other reason is the user's.
    nullif(nullif(answers.excluded, 'unacceptable'), 'unlabelled') AS excluded,
    answers.extra
FROM response_records AS answers
INNER JOIN slot_records AS gaps ON gaps.source = $experiment AND answers.slot = gaps.slot
WHERE answers.source = $source
