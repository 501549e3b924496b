-- Sets each row of `placed` beside its neighbours in its referent's chain. One row per slot, mention or tally.
-- text_before and text_after stop at the chain's neighbours, so they hold none of its hidden wording.
WITH keyed AS (
    SELECT
        *,
        CASE
            WHEN place IS NULL THEN NULL
            WHEN unit = 'slot' THEN document || chr(31) || coalesce(chain, '')
            WHEN mention_count = 1 THEN document || chr(31) || chain
        END AS chain_key
    FROM placed
),

linked AS (
    SELECT
        *,
        row_number() OVER in_order AS links_so_far,
        lag(original_fine_form) OVER in_order AS earlier_form,
        lag(grammatical_role) OVER in_order AS earlier_role,
        lag(sentence_distance) OVER in_order AS earlier_sentence_distance,
        sentence_number - lag(sentence_number) OVER in_order AS sentences_since,
        paragraph - lag(paragraph) OVER in_order AS paragraphs_since,
        max(end_char) OVER (in_passage ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS earlier_end,
        lead(start_char) OVER in_passage AS later_start,
        lead(original_form) OVER in_order AS later_form,
        count(*) OVER whole AS chain_length,
        count(*) FILTER (WHERE original_fine_form = 'name') OVER whole AS chain_names,
        count(*) FILTER (WHERE original_fine_form = 'pronoun') OVER whole AS chain_pronouns,
        count(*) FILTER (WHERE original_fine_form IN ('description', 'demonstrative')) OVER whole
            AS chain_descriptions
    FROM keyed
    WINDOW
        whole AS (PARTITION BY chain_key),
        in_order AS (PARTITION BY chain_key ORDER BY sentence, first_word, place, id),
        in_passage AS (PARTITION BY chain_key, sentence ORDER BY start_char, place, id)
)

SELECT
    * EXCLUDE (passage),
    CASE
        WHEN chain_key IS NULL OR earlier_end IS NULL THEN substring(passage, 1, start_char)
        WHEN start_char >= earlier_end THEN substring(passage, earlier_end + 1, start_char - earlier_end)
    END AS text_before,
    CASE
        -- What follows a mention inside another of its chain is the outer one's wording.
        WHEN chain_key IS NOT NULL AND earlier_end > start_char THEN NULL
        WHEN chain_key IS NULL OR later_start IS NULL THEN substring(passage, end_char + 1)
        WHEN later_start >= end_char THEN substring(passage, end_char + 1, later_start - end_char)
    END AS text_after
FROM linked
WHERE is_predicted
