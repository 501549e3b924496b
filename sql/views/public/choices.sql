-- Start here. Every kept mention or answer of every source, with its form and all that is known of its context.
-- One row per mention or answer, even if the source was loaded as counts. Your sources' own columns come last.
WITH texts AS (
    SELECT
        source,
        document,
        min(text) AS text
    FROM gapped_text_records
    GROUP BY source, document
),

kept AS (
    SELECT
        observations.*,
        chosen.form,
        original.form AS original_form,
        coalesce(sentences.text, texts.text) AS passage
    FROM observations
    INNER JOIN form_mapping AS chosen ON observations.fine_form = chosen.fine_form
    LEFT JOIN form_mapping AS original ON observations.original_fine_form = original.fine_form
    LEFT JOIN sentence_records AS sentences
        ON
            observations.source = sentences.source
            AND observations.document = sentences.document
            AND observations.sentence = sentences.sentence
    LEFT JOIN texts ON observations.source = texts.source AND observations.document = texts.document
    WHERE
        observations.excluded IS NULL AND observations.filter_reason IS NULL AND observations.n > 0
        AND (original.form IS NOT NULL OR observations.original_fine_form IS NULL)
),

-- A row that stands for n is repeated n times, so that count(*) and avg() are right. Two steps keep each list short.
thousands AS (
    SELECT
        *,
        unnest(generate_series(1, n, 1000)) AS first_copy
    FROM kept
),

repeated AS (
    SELECT
        *,
        unnest(generate_series(first_copy, least(first_copy + 999, n))) AS copy_number
    FROM thousands
)

SELECT
    source,
    form,
    cast(1 AS BIGINT) AS n,
    category_of(each_computed_feature) AS category,
    each_computed_feature,
    each_standard_feature,
    participant,
    document,
    genre,
    entity,
    referent_type,
    CASE WHEN unit = 'slot' THEN id END AS slot,
    mention,
    text,
    substring(passage, 1, start_char) AS left_context,
    substring(passage, end_char + 1) AS right_context,
    substring(passage, 1, start_char) || '[GAP]' || substring(passage, end_char + 1) AS context,
    fine_form,
    original_form,
    original_fine_form,
    original_text,
    each_chain_column,
    text_givenness,
    paragraph_givenness,
    sentence_givenness,
    paragraph,
    sentence,
    first_word,
    last_word,
    gap_number,
    extra,
    answer_extra,
    each_annotation,
    each_measure
FROM repeated
