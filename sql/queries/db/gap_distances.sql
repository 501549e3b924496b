-- The published WSJ slots lack distances. A text's gaps are all the mentions of one referent, so the text gives them.
-- The third part of a slot's id numbers its sentence. Where that goes against the published sentence_recency, the
-- latter holds. The texts show no paragraphs, and mark no other referent.
UPDATE slot_records
SET
    chain_position = gaps.gap_number,
    antecedent_role = CASE WHEN gaps.gap_number = 1 THEN 'first_mention' ELSE gaps.earlier_role END,
    word_distance = len(regexp_extract_all(gaps.text_between, '\S*[\pL\pN]\S*')),
    sentence_distance = CASE
        WHEN gaps.sentence_recency = 'same' THEN 0
        WHEN gaps.sentence_recency = 'different' THEN greatest(1, gaps.sentences_between)
    END
FROM (
    SELECT
        slots.source,
        slots.slot,
        slots.gap_number,
        slots.sentence_recency,
        earlier.grammatical_role AS earlier_role,
        substring(texts.text, earlier.end_char + 1, slots.start_char - earlier.end_char) AS text_between,
        try_cast(split_part(slots.slot, '_', 3) AS INTEGER)
        - try_cast(split_part(earlier.slot, '_', 3) AS INTEGER) AS sentences_between
    FROM slot_records AS slots
    INNER JOIN gapped_text_records AS texts ON slots.source = texts.source AND slots.document = texts.document
    LEFT JOIN slot_records AS earlier
        ON
            slots.source = earlier.source AND slots.document = earlier.document
            AND slots.gap_number = earlier.gap_number + 1
    WHERE slots.source = $source AND (slots.gap_number = 1 OR earlier.slot IS NOT NULL)
) AS gaps
WHERE slot_records.source = gaps.source AND slot_records.slot = gaps.slot
