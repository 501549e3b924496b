-- What a language model reads of $source, from `placed`. One row per passage and part.
-- An experiment's passage is its gapped text. A corpus has one for each sentence and referent: that sentence, the two
-- before and the one after. `gaps` lists every mention of the referent in that part.
WITH marked AS (
    -- A possessive marker after the gap would show that the original was no pronoun.
    SELECT
        *,
        end_char + CASE
            WHEN unit = 'mention' AND grammatical_role = 'possessive'
                THEN length(regexp_extract(substring(passage, end_char + 1, 4), '^ ?[''’](s\b|\B)'))
            ELSE 0
        END AS marked_end
    FROM placed
),

gapped AS (
    SELECT
        document,
        CASE WHEN unit = 'mention' THEN coalesce(chain, id) END AS referent,
        CASE WHEN unit = 'mention' THEN sentence ELSE 0 END AS part,
        any_value(passage) AS text,
        any_value(shown_subject) AS subject_line,
        bool_or(unit = 'slot') AS has_blanks,
        list({ 'start': start_char, 'end': marked_end, 'id': id } ORDER BY start_char, end_char, id) AS gaps
    FROM marked
    WHERE passage IS NOT NULL AND start_char IS NOT NULL AND end_char IS NOT NULL
    GROUP BY ALL
),

parts AS (
    SELECT
        gapped.*,
        gapped.part + unnest(CASE WHEN gapped.has_blanks THEN [0] ELSE [-2, -1, 0, 1] END) AS neighbour
    FROM gapped
)

SELECT
    dense_rank() OVER (ORDER BY parts.document, parts.referent, parts.part) AS passage,
    parts.neighbour = parts.part AS is_own,
    parts.has_blanks,
    parts.subject_line,
    coalesce(mentioning.text, sentences.text) AS text,
    coalesce(mentioning.gaps, []) AS gaps
FROM parts
LEFT JOIN gapped AS mentioning
    ON
        parts.document = mentioning.document
        AND parts.referent IS NOT DISTINCT FROM mentioning.referent
        AND parts.neighbour = mentioning.part
LEFT JOIN sentence_records AS sentences
    ON sentences.source = $source AND parts.document = sentences.document AND parts.neighbour = sentences.sentence
WHERE coalesce(mentioning.text, sentences.text) IS NOT NULL
ORDER BY passage, parts.neighbour
