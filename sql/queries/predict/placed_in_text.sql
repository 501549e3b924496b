-- The gaps of texts that are each about one subject, with the columns of placed_in_source.sql that the cues read.
-- Nothing is known here but what the caller gave, which the function given_texts() returns.
WITH given AS MATERIALIZED (
    SELECT given_texts() AS texts
),

numbered AS (
    SELECT
        unnest(texts, max_depth := 2), -- noqa: aliasing.expression
        generate_subscripts(texts, 1) AS text_number
    FROM given
),

gaps AS (
    SELECT
        text_number,
        text,
        subject,
        animacy,
        unnest(starts) AS start_char,
        unnest(roles) AS grammatical_role,
        generate_subscripts(starts, 1) AS place
    FROM numbered
),

hidden AS (
    SELECT
        cast(NULL AS TEXT) AS stated_type,
        cast(NULL AS TEXT) AS genre,
        cast(NULL AS TEXT) AS original_form,
        cast(NULL AS TEXT) AS original_fine_form,
        cast(NULL AS TEXT) AS original_text,
        cast(NULL AS TEXT) AS previous_form,
        cast(NULL AS TEXT) AS sentence_recency,
        cast(NULL AS TEXT) AS paragraph_recency,
        cast(NULL AS TEXT) AS text_givenness,
        cast(NULL AS TEXT) AS paragraph_givenness,
        cast(NULL AS TEXT) AS sentence_givenness,
        cast(NULL AS INTEGER) AS mention_count,
        cast(NULL AS INTEGER) AS paragraph,
        cast(NULL AS INTEGER) AS sentence,
        cast(NULL AS INTEGER) AS sentence_number,
        cast(NULL AS INTEGER) AS first_word,
        cast(NULL AS INTEGER) AS word_distance,
        cast(NULL AS INTEGER) AS sentence_distance
)

SELECT
    'slot' AS unit,
    gaps.place,
    cast(gaps.place AS TEXT) AS id,
    gaps.text_number,
    cast(gaps.text_number AS TEXT) AS document,
    '' AS chain,
    TRUE AS is_predicted,
    gaps.text AS passage,
    gaps.start_char,
    gaps.start_char + 3 AS end_char,
    gaps.grammatical_role,
    gaps.subject AS shown_subject,
    gaps.animacy,
    hidden.*
FROM gaps
CROSS JOIN hidden
