-- A corpus's sentences: which are running prose, and running totals that measure a passage by subtraction.
-- A fragment (heading, caption, cell, listing) is known by its punctuation, if the corpus has any.
WITH marked AS (
    SELECT
        *,
        len(string_split(trim(text), ' ')) AS words,
        regexp_replace(lower(text), '[^\pL\pN]', '', 'g') AS letters,
        regexp_matches(text, '[.!?;:…。؟।](\s*(\[[^\]]*\]|[\p{Pf}\p{Pi}\p{Pe}"'']))*\s*$') AS is_closed
    FROM sentence_records
    WHERE source = $corpus
),

with_subject AS (
    SELECT DISTINCT
        document,
        sentence
    FROM mentions
    WHERE source = $corpus AND grammatical_role = 'subject'
),

spoken AS (
    SELECT DISTINCT
        document,
        sentence
    FROM mentions
    WHERE source = $corpus AND speaker IS NOT NULL
),

verbless AS (
    SELECT
        document,
        sentence
    FROM mentions
    WHERE source = $corpus AND lower(relation) = 'root'
    EXCEPT
    SELECT * FROM with_subject
),

judged AS (
    SELECT
        marked.*,
        spoken.sentence IS NOT NULL AS is_spoken,
        (marked.is_closed OR avg(marked.is_closed::INTEGER) OVER () < 0.5)
        AND verbless.sentence IS NULL
        AND NOT regexp_matches(marked.text, '[☏✉]|\S@\S') AS is_prose
    FROM marked
    LEFT JOIN verbless ON marked.document = verbless.document AND marked.sentence = verbless.sentence
    LEFT JOIN spoken ON marked.document = spoken.document AND marked.sentence = spoken.sentence
),

kinds AS (
    SELECT
        *,
        -- One short line between two paragraphs of prose is a heading, and does no harm.
        NOT is_prose AND NOT (
            words <= 12 AND NOT is_closed AND count(*) OVER (PARTITION BY document, paragraph) = 1
            AND coalesce(lag(is_prose) OVER in_order, TRUE)
        ) AS is_clutter
    FROM judged
    WINDOW in_order AS (PARTITION BY document ORDER BY sentence)
)

SELECT
    document,
    paragraph,
    sentence,
    text,
    words,
    is_prose,
    is_clutter,
    is_spoken,
    -- A pull quote prints a sentence again, perhaps without its quotation marks or the words before or after it.
    CASE
        WHEN words >= 10
            THEN greatest(
                lag(sentence) OVER (PARTITION BY document, right(letters, 50) ORDER BY sentence),
                lag(sentence) OVER (PARTITION BY document, left(letters, 50) ORDER BY sentence)
            )
    END AS repeats_sentence,
    regexp_matches(text, '(?i)\b(uhm?\b|um,)') OR (is_spoken AND regexp_matches(text, ' (--|—)( |$)'))
        AS is_disfluent,
    -- Where a passage that needs this sentence starts.
    CASE
        WHEN paragraph IS NULL THEN coalesce(lag(sentence, 2) OVER in_order, first_value(sentence) OVER in_order)
        ELSE min(sentence) OVER (PARTITION BY document, paragraph)
    END AS opening,
    sum(words) OVER in_order AS words_so_far,
    sum(is_clutter::INTEGER) OVER in_order AS clutter_so_far
FROM kinds
WINDOW in_order AS (PARTITION BY document ORDER BY sentence)
