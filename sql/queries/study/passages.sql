-- Every run of sentences that has the wanted number of an entity's `possible_gaps`.
-- A gap keeps its mention's features, so its antecedent must be in the passage: a passage that starts in mid-chain
-- prints its first mention. With $max_gaps = 0, a passage is a whole document.
-- With $any_gap, a mention that is unfit is blanked too.
WITH gaps AS (
    SELECT
        *,
        row_number() OVER (PARTITION BY document, entity ORDER BY sentence, start_char) AS place,
        count(*) OVER (PARTITION BY document, entity ORDER BY sentence) AS place_at_sentence_end
    FROM possible_gaps
    WHERE unfit IS NULL OR ($any_gap AND is_kept AND unfit <> 'part of a name')
),

openings AS (
    SELECT
        document,
        entity,
        opening,
        arg_min(form, (sentence, start_char)) = 'pronoun' AND opening > min(opening) OVER chain AS opens_on_pronoun,
        dense_rank() OVER (chain ORDER BY opening) AS lateness
    FROM possible_gaps
    GROUP BY document, entity, opening
    WINDOW chain AS (PARTITION BY document, entity)
),

starts AS (
    SELECT
        openings.*,
        gaps.place + coalesce(gaps.antecedent_sentence < openings.opening, FALSE)::INTEGER AS first_place
    FROM openings
    ASOF JOIN gaps
        ON
            openings.document = gaps.document AND openings.entity = gaps.entity
            AND openings.opening * 1000000::BIGINT <= gaps.sentence * 1000000::BIGINT + gaps.start_char
    WHERE NOT openings.opens_on_pronoun OR $any_gap
),

excerpts AS (
    SELECT
        starts.document,
        starts.entity,
        starts.lateness,
        starts.opening AS first_sentence,
        gaps.sentence AS last_sentence,
        starts.first_place,
        gaps.place AS last_place
    FROM starts
    INNER JOIN gaps ON starts.document = gaps.document AND starts.entity = gaps.entity
    INNER JOIN prose ON gaps.document = prose.document AND gaps.sentence = prose.sentence
    WHERE
        gaps.place = gaps.place_at_sentence_end
        AND NOT regexp_matches(prose.text, '[:;]$')
        AND gaps.place - starts.first_place + 1 BETWEEN $min_gaps AND $max_gaps
),

documents AS (
    SELECT
        document,
        min(sentence) AS first_sentence,
        max(sentence) AS last_sentence
    FROM prose
    GROUP BY document
),

spans AS (
    SELECT * FROM excerpts
    UNION ALL
    SELECT
        gaps.document,
        gaps.entity,
        1 AS lateness,
        documents.first_sentence,
        documents.last_sentence,
        1 AS first_place,
        count(*) AS last_place
    FROM gaps
    INNER JOIN documents ON gaps.document = documents.document
    WHERE $max_gaps = 0
    GROUP BY gaps.document, gaps.entity, documents.first_sentence, documents.last_sentence
    HAVING count(*) >= $min_gaps
),

contents AS (
    SELECT
        spans.*,
        list(own.mention ORDER BY gaps.place) FILTER (WHERE gaps.place >= spans.first_place) AS gaps,
        bool_or(own.has_other_number AND gaps.place >= spans.first_place) AS mixes_numbers,
        count(*) FILTER (WHERE own.unfit = 'first_second_person') AS as_speaker,
        count(*) FILTER (WHERE own.unfit IN ('not the whole topic', 'clausal')) AS loose_mentions
    FROM spans
    INNER JOIN possible_gaps AS own
        ON
            spans.document = own.document AND spans.entity = own.entity
            AND own.sentence BETWEEN spans.first_sentence AND spans.last_sentence
    LEFT JOIN gaps ON own.mention = gaps.mention
    GROUP BY ALL
),

measured AS (
    SELECT
        contents.*,
        sum(prose.words) AS words,
        count(*) FILTER (WHERE prose.is_clutter) AS clutter,
        count(*) FILTER (WHERE prose.is_disfluent) AS disfluent,
        -- A passage that opens with a repeat opens with a quotation that nothing marks.
        count(prose.repeats_sentence) FILTER (
            WHERE prose.repeats_sentence >= contents.first_sentence OR prose.sentence = contents.first_sentence
        ) AS repeated,
        bool_or(regexp_matches(prose.text, '(\b(Fig\.|Figure|Table|Section)|§) ?\d')) AS cites_figures,
        sum(len(regexp_extract_all(prose.text, '["“”]'))) % 2 = 1 AS cuts_a_quotation,
        avg(prose.is_spoken::INTEGER) AS share_spoken
    FROM contents
    INNER JOIN prose
        ON
            contents.document = prose.document
            AND prose.sentence BETWEEN contents.first_sentence AND contents.last_sentence
    GROUP BY ALL
)

SELECT
    document,
    entity,
    first_sentence,
    last_sentence,
    gaps,
    lateness,
    words,
    CASE WHEN words > 500 THEN ['long'] ELSE [] END
    || CASE WHEN clutter > 1 THEN ['clutter'] ELSE [] END
    || CASE WHEN repeated > 0 THEN ['repeats'] ELSE [] END
    || CASE WHEN share_spoken > 0.5 THEN ['dialogue'] ELSE [] END
    || CASE WHEN disfluent > 0 THEN ['disfluent'] ELSE [] END
    || CASE WHEN cuts_a_quotation THEN ['quotation'] ELSE [] END
    || CASE WHEN as_speaker > 1 THEN ['speaker'] ELSE [] END
    || CASE WHEN mixes_numbers THEN ['number'] ELSE [] END
    || CASE WHEN cites_figures THEN ['figures'] ELSE [] END
    || CASE WHEN loose_mentions > 1 THEN ['loose'] ELSE [] END AS flaws,
    -- These count as a second flaw: being too long by half, three lines of clutter, and a repeat.
    len(flaws) + greatest(0, words - 500) // 250 + clutter // 3 + least(repeated, 1) AS penalty
FROM measured
