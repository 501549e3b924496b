-- The gaps of a study or an experiment, each with the author's own wording.
WITH gaps AS (
    SELECT * FROM study_slots
    WHERE $is_study
    UNION ALL BY NAME
    SELECT * FROM slot_records
    WHERE NOT $is_study
)

SELECT
    slot,
    coalesce(document, slot) AS document,
    coalesce(grammatical_role, 'unknown') AS role,
    coalesce(text, '') AS wording,
    coalesce(fine_form, '') AS form,
    coalesce(referent_type, CASE WHEN animacy = 'human' THEN 'human' END, '') AS referent_type,
    start_char,
    end_char
FROM gaps
WHERE source = $owner
ORDER BY document, start_char, slot
