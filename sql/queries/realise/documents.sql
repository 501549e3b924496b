-- Each document of $source as running text, with its kept mentions as spans of that text. One row per document.
-- Longer chains come first, since they have first claim to words that several mentions cover.
WITH separated AS (
    SELECT
        document,
        sentence,
        text,
        CASE
            WHEN lag(sentence) OVER in_order IS NULL THEN ''
            WHEN paragraph <> lag(paragraph) OVER in_order THEN chr(10) || chr(10)
            ELSE ' '
        END AS separator
    FROM sentence_records
    WHERE source = $source
    WINDOW in_order AS (PARTITION BY document ORDER BY sentence)
),

placed AS (
    SELECT
        *,
        sum(length(separator || text)) OVER (PARTITION BY document ORDER BY sentence) - length(text) AS start_char
    FROM separated
),

texts AS (
    SELECT
        document,
        string_agg(separator || text, '' ORDER BY sentence) AS text
    FROM separated
    GROUP BY document
),

spans AS (
    SELECT
        mentions.document,
        mentions.entity,
        mentions.ordinal,
        mentions.animacy,
        mentions.extra['number'] AS number,
        mentions.fine_form,
        mentions.text,
        -- Where a corpus says who a referent is, any of its documents can show the pronoun.
        coalesce(mentions.extra['identity'], mentions.document || chr(31) || mentions.entity) AS identity,
        {
            'mention': mentions.mention,
            'start': cast(placed.start_char + mentions.start_char AS INTEGER),
            'end': cast(placed.start_char + mentions.end_char AS INTEGER),
            'role': nullif(mentions.grammatical_role, 'unknown'),
            'form': CASE WHEN mentions.fine_form = 'demonstrative' THEN 'description' ELSE mentions.fine_form END
        } AS span
    FROM mention_records AS mentions
    INNER JOIN placed ON mentions.document = placed.document AND mentions.sentence = placed.sentence
    WHERE
        mentions.source = $source AND mentions.excluded IS NULL AND mentions.start_char < mentions.end_char
        AND mentions.fine_form IN ('name', 'description', 'demonstrative', 'pronoun') AND mentions.entity IS NOT NULL
        -- A chain may hold predicates, as in "became a professor". They are no way to refer.
        AND mentions.extra['link'] IS DISTINCT FROM 'pred'
        AND NOT coalesce(
            mentions.fine_form <> 'pronoun' AND mentions.chain_position > 1
            AND mentions.extra['relation'] IN ('xcomp', 'advcl', 'appos', 'parataxis', 'list', 'dep'),
            FALSE
        )
        AND NOT EXISTS (
            SELECT 1 FROM mention_records AS longer
            WHERE
                mentions.source = longer.source AND mentions.document = longer.document
                AND mentions.sentence = longer.sentence AND longer.fine_form = 'name' AND mentions.fine_form = 'name'
                AND mentions.grammatical_role <> 'possessive' AND longer.start_char <= mentions.start_char
                AND longer.end_char >= mentions.end_char AND length(longer.text) > length(mentions.text)
        )
),

pronouns AS (
    SELECT
        identity,
        list(lower(text) ORDER BY ordinal) AS pronouns
    FROM spans
    WHERE fine_form = 'pronoun'
    GROUP BY identity
),

chains AS (
    SELECT
        spans.document,
        count(*) AS size,
        min(spans.ordinal) AS first_ordinal,
        {
            'entity': spans.entity,
            'animacy': nullif(arg_min(spans.animacy, spans.ordinal), 'unknown'),
            'number': arg_min(spans.number, spans.ordinal),
            'pronouns': coalesce(arg_min(pronouns.pronouns, spans.ordinal), []),
            'spans': list(spans.span ORDER BY spans.ordinal)
        } AS chain
    FROM spans
    LEFT JOIN pronouns ON spans.identity = pronouns.identity
    GROUP BY spans.document, spans.entity
)

SELECT
    texts.document,
    texts.text,
    list(chains.chain ORDER BY chains.size DESC, chains.first_ordinal ASC) AS chains
FROM chains
INNER JOIN texts ON chains.document = texts.document
GROUP BY texts.document, texts.text
ORDER BY min(chains.first_ordinal)
