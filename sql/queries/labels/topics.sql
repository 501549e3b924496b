-- What each text of an experiment is about. Without gapped texts, that is the one referent of its slots.
SELECT
    coalesce(gaps.document, gaps.slot) AS document,
    min(coalesce(texts.subject, gaps.referent)) AS subject_line,
    coalesce(min(texts.helper), '') AS helper,
    coalesce(min(texts.text), '') AS text
FROM slot_records AS gaps
LEFT JOIN gapped_text_records AS texts ON gaps.source = texts.source AND gaps.document = texts.document
WHERE gaps.source = $source
GROUP BY coalesce(gaps.document, gaps.slot)
HAVING count(DISTINCT coalesce(texts.subject, gaps.referent)) = 1
