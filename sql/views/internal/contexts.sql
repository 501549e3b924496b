-- Internal. Everything that a feature can be made from. One row per mention, tally of mentions or slot.
WITH mentions_and_slots AS (
    SELECT
        source,
        'mention' AS unit,
        coalesce(mention, cast(ordinal AS TEXT)) AS id,
        coalesce(mention, cast(ordinal AS TEXT)) AS mention,
        document,
        genre,
        entity,
        referent_type,
        text AS original_text,
        label AS original_label,
        fine_form AS original_fine_form,
        each_standard_feature,
        each_chain_column,
        paragraph,
        sentence,
        first_word,
        last_word,
        cast(NULL AS INTEGER) AS gap_number,
        start_char,
        end_char,
        excluded AS mention_excluded,
        n AS mention_count,
        extra
    FROM mention_records
    UNION ALL
    SELECT
        source,
        'slot' AS unit,
        slot AS id,
        mention,
        document,
        genre,
        referent AS entity,
        referent_type,
        text AS original_text,
        label AS original_label,
        fine_form AS original_fine_form,
        each_standard_feature,
        each_chain_column,
        NULL AS paragraph,
        NULL AS sentence,
        NULL AS first_word,
        NULL AS last_word,
        gap_number,
        start_char,
        end_char,
        NULL AS mention_excluded,
        NULL AS mention_count,
        extra
    FROM slot_records
)

SELECT
    *,
    CASE previous_form
        WHEN 'unknown' THEN 'unknown' WHEN 'first_mention' THEN 'new' ELSE 'given'
    END AS text_givenness,
    CASE paragraph_recency
        WHEN 'unknown' THEN 'unknown' WHEN 'same' THEN 'given' ELSE 'new'
    END AS paragraph_givenness,
    CASE sentence_recency
        WHEN 'unknown' THEN 'unknown' WHEN 'same' THEN 'given' ELSE 'new'
    END AS sentence_givenness,
    each_window
FROM mentions_and_slots
