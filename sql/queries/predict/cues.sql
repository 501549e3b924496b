-- What a model may learn from. One row per slot or mention of chains.sql; NULL means unknown.
-- A seen_ cue is in the gapped text as a participant saw it. A hidden_ cue needs the original wording, or an
-- annotation that was not shown. With $blind, recency is read from the gapped text where there is one, as it must be
-- for a text that nobody has annotated. The word lists are English: in another language those cues say little.
WITH described AS (
    SELECT
        *,
        nullif(grammatical_role, 'unknown') AS known_role,
        -- The papers' history skips an empty original, and so gives it away. These count from the gap before.
        coalesce(chain_key IS NOT NULL AND earlier_form IN ('empty', 'zero') AND previous_form <> 'zero', FALSE)
            AS follows_empty,
        CASE WHEN unit = 'slot' AND chain_key IS NOT NULL AND earlier_end IS NOT NULL THEN text_before END
            AS text_between,
        $blind AND unit = 'slot' AND chain_key IS NOT NULL AND text_before IS NOT NULL AS goes_by_text,
        -- The stop of a title, a month or an initial ends no sentence, but an initial's does just before the gap.
        regexp_replace(
            text_between,
            '\b(?:Mrs?|Ms|Dr|Prof|St|Mt|Sen|Rep|Gov|Gen)\.|\b(?:(?:Jan|Feb|Aug|Sept?|Oct|Nov|Dec|No|[A-Z])\. ?)+(\S)',
            '\1', 'g'
        ) AS without_abbreviations,
        CASE
            -- Before a small letter, a stop counts if it stands alone or follows a whole word in small letters.
            WHEN goes_by_text
                THEN len(regexp_extract_all(
                    without_abbreviations,
                    '[.!?]["''”’) ]*\s+["“`( ]*([^a-z\s"''”’),;:]|$)|(\s|\b[a-z0-9]{4,})\.\s+[a-z]|\n\s*\n'
                ))
            WHEN follows_empty THEN coalesce(sentences_since, sentence_distance - earlier_sentence_distance)
            ELSE sentence_distance
        END AS sentences_back,
        CASE
            WHEN goes_by_text AND earlier_end IS NULL THEN 'first_mention'
            WHEN NOT (follows_empty OR goes_by_text) THEN nullif(sentence_recency, 'unknown')
            WHEN sentences_back = 0 THEN 'same'
            WHEN sentences_back > 0 THEN 'different'
        END AS recency,
        CASE
            WHEN goes_by_text AND earlier_end IS NULL THEN 'new'
            WHEN follows_empty OR goes_by_text THEN 'given'
            ELSE nullif(text_givenness, 'unknown')
        END AS givenness,
        CASE
            WHEN givenness = 'new' THEN 'first_mention'
            WHEN chain_key IS NOT NULL THEN nullif(earlier_role, 'unknown')
        END AS role_before,
        len(regexp_extract_all(text_between, '\S*[\pL\pN]\S*')) AS words_between,
        coalesce(word_distance, words_between) AS words_back,
        coalesce(sentences_back, len(regexp_extract_all(text_between, '[.!?]["'' ]*\s(\p{Lu}|$)')))
            AS sentences_between,
        lower(regexp_extract(text_before, '([\pL\pN]+|\S)\s*$', 1)) AS word_before,
        lower(regexp_extract(text_after, '^\s*([\pL\pN]+|\S)', 1)) AS word_after,
        regexp_replace(shown_subject, '\s*\([^()]*\)$', '') AS subject_wording
    FROM chains
)

SELECT
    *,
    coalesce(unit = 'slot' AND later_start IS NULL AND regexp_full_match(text_after, '\s*'), FALSE) AS ends_text,
    -- Accessibility: role, recency and parallelism with the mention before.
    known_role AS seen_role,
    recency AS seen_recency,
    givenness AS seen_givenness,
    known_role || ' ' || recency AS seen_role_and_recency,
    role_before AS seen_role_before,
    (known_role = 'subject' AND role_before = 'subject') || ' ' || recency AS seen_continued_subject,
    CASE WHEN chain_key IS NOT NULL THEN ln(links_so_far) END AS seen_position,
    ln(1 + words_between) AS seen_words_between,
    CASE WHEN sentences_between >= 0 THEN ln(1 + sentences_between) END AS seen_sentences_between,
    CASE
        WHEN text_before IS NOT NULL AND givenness = 'new' THEN 'new'
        WHEN regexp_matches(text_between, '\n\s*\n') THEN 'new'
        WHEN text_between IS NOT NULL THEN 'given'
        WHEN unit = 'mention' AND NOT follows_empty THEN nullif(paragraph_givenness, 'unknown')
        WHEN paragraphs_since = 0 THEN 'given'
        WHEN paragraphs_since > 0 THEN 'new'
    END AS seen_paragraph,
    -- Competition: other referents since the gap before.
    ln(1 + len(regexp_extract_all(text_between, '[\p{Ll},] \p{Lu}'))) AS seen_names_between,
    ln(1 + len(regexp_extract_all(text_between, '(?i)\b(he|him|his|she|her|it|its|they|them|their)\b')))
        AS seen_pronouns_between,
    -- The referent.
    nullif(animacy, 'unknown') AS seen_animacy,
    stated_type AS seen_referent_type,
    genre AS seen_genre,
    nullif(animacy, 'unknown') || ' ' || recency AS seen_animacy_and_recency,
    nullif(animacy, 'unknown') || ' ' || known_role AS seen_animacy_and_role,
    cast(regexp_matches(subject_wording, '^(A|An) |(^| )\p{Ll}{4}') AS TEXT) AS seen_subject_is_common_noun,
    ln(1 + len(regexp_extract_all(subject_wording, '\S+'))) AS seen_subject_words,
    -- The construction around the gap.
    CASE
        WHEN word_before IS NULL THEN NULL
        WHEN word_before IN ('', '.', '!', '?') THEN 'start'
        WHEN word_before IN ('"', '''', '`', '“', '”') THEN 'quote'
        WHEN word_before IN (',', ';', ':', '-', '(') THEN 'pause'
        WHEN word_before IN ('and', 'but', 'or') THEN 'coordinator'
        WHEN word_before IN ('said', 'says', 'say') THEN 'reporting_verb'
        WHEN word_before IN ('that', 'because', 'if', 'when', 'while', 'although', 'though', 'which', 'whether')
            THEN 'subordinator'
        WHEN word_before IN ('of', 'in', 'to', 'for', 'with', 'by', 'on', 'at', 'from', 'about') THEN 'preposition'
        WHEN word_before IN ('the', 'a', 'an') THEN 'article'
        ELSE 'word'
    END AS seen_word_before,
    CASE
        WHEN word_after IS NULL THEN NULL
        WHEN word_after IN ('.', '!', '?') THEN 'end'
        WHEN word_after IN (',', '(', '-') THEN 'pause'
        WHEN word_after IN ('said', 'says', 'say', 'added', 'adds') THEN 'reporting_verb'
        WHEN word_after IN ('is', 'was', 'are', 'were', 'has', 'have', 'had', 'will', 'would') THEN 'auxiliary'
        ELSE 'word'
    END AS seen_word_after,
    -- The writer's choices, here and elsewhere in the chain.
    original_form AS hidden_form,
    original_form || ' ' || recency AS hidden_form_and_recency,
    original_form || ' ' || nullif(animacy, 'unknown') AS hidden_form_and_animacy,
    nullif(previous_form, 'unknown') AS hidden_previous_form,
    CASE WHEN chain_key IS NOT NULL THEN later_form END AS hidden_next_form,
    ln(1 + len(regexp_extract_all(original_text, '\S*[\pL\pN]\S*'))) AS hidden_length,
    CASE WHEN chain_key IS NOT NULL THEN ln((chain_descriptions + 0.5) / (chain_names + 0.5)) END
        AS hidden_chain_descriptions,
    CASE WHEN chain_key IS NOT NULL THEN ln((chain_pronouns + 0.5) / (chain_length - chain_pronouns + 0.5)) END
        AS hidden_chain_pronouns,
    nullif(paragraph_recency, 'unknown') AS hidden_paragraph,
    CASE WHEN word_distance >= 0 THEN ln(1 + word_distance) END AS hidden_word_distance,
    -- The 2016 study's statuses and bands of ten words, for its baselines: as annotated, then as seen.
    nullif(text_givenness, 'unknown') AS text_status,
    nullif(paragraph_givenness, 'unknown') AS paragraph_status,
    nullif(sentence_givenness, 'unknown') AS sentence_status,
    CASE WHEN words_back >= 0 THEN cast(least(4, (words_back - 1) // 10) AS TEXT) END AS distance_band,
    CASE WHEN recency = 'same' THEN 'given' WHEN recency IS NOT NULL THEN 'new' END AS blind_sentence_status,
    CASE WHEN words_between >= 0 THEN cast(least(4, (words_between - 1) // 10) AS TEXT) END AS blind_distance_band
FROM described
