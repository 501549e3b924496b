-- Derives what depends on a mention's place in its chain, for every reader. One row per kept mention with an entity.
WITH chained AS (
    SELECT
        *,
        sum(is_link) OVER (
            PARTITION BY document, entity ORDER BY place ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW
        ) - is_link AS links_before
    FROM flagged_mentions
    WHERE entity IS NOT NULL
),

-- A referent competes if it is mentioned in the previous sentence or earlier in this one, even if only once.
candidates AS (
    SELECT
        ordinal,
        document,
        sentence,
        place,
        coalesce(sentence - lag(sentence) OVER (PARTITION BY document, entity ORDER BY place), 2) AS absence
    FROM chained
    WHERE competes
),

sentence_referents AS (
    SELECT
        document,
        sentence + 1 AS next_sentence,
        count(*) AS referents
    FROM candidates
    WHERE absence > 0
    GROUP BY document, sentence
),

competition AS (
    SELECT
        candidates.ordinal,
        coalesce(earlier.referents, 0) - 1 + sum(CASE WHEN candidates.absence > 1 THEN 1 ELSE 0 END) OVER (
            PARTITION BY candidates.document, candidates.sentence
            ORDER BY candidates.place ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW
        ) AS competing_referents
    FROM candidates
    LEFT JOIN sentence_referents AS earlier
        ON candidates.document = earlier.document AND candidates.sentence = earlier.next_sentence
    WHERE candidates.sentence IS NOT NULL
),

links AS (
    SELECT
        document,
        entity,
        links_before + 1 AS link_number,
        form,
        grammatical_role,
        paragraph,
        sentence,
        end_word
    FROM chained
    WHERE is_link = 1
)

SELECT
    chained.ordinal,
    coalesce(links.form, 'first_mention') AS previous_form,
    CASE
        WHEN links.form IS NULL THEN 'first_mention'
        WHEN chained.sentence <> links.sentence OR chained.paragraph <> links.paragraph THEN 'different'
        WHEN chained.sentence = links.sentence THEN 'same'
        ELSE 'unknown'
    END AS sentence_recency,
    CASE
        WHEN links.form IS NULL THEN 'first_mention'
        WHEN chained.paragraph <> links.paragraph THEN 'different'
        WHEN chained.paragraph = links.paragraph THEN 'same'
        ELSE 'unknown'
    END AS paragraph_recency,
    CASE
        WHEN chained.start_word > links.end_word THEN chained.start_word - links.end_word - 1
        WHEN chained.start_word <= links.end_word THEN 0
    END AS word_distance,
    chained.sentence - links.sentence AS sentence_distance,
    chained.paragraph - links.paragraph AS paragraph_distance,
    cast(chained.links_before + 1 AS INTEGER) AS chain_position,
    coalesce(links.grammatical_role, 'first_mention') AS antecedent_role,
    cast(competition.competing_referents AS INTEGER) AS competing_referents
FROM chained
LEFT JOIN links
    ON
        chained.document = links.document
        AND chained.entity = links.entity
        AND chained.links_before = links.link_number
LEFT JOIN competition ON chained.ordinal = competition.ordinal
WHERE chained.excluded IS NULL
