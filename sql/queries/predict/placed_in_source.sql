-- The slots or mentions of $source, each with the passage that it is in. chains.sql takes it from there.
-- Gaps without kept answers and empty originals stay in, since participants saw those gaps.
-- It gives one of $batches shares of the chains, since all of a large source would not fit in memory.
WITH chains AS (
    SELECT
        mentions.document,
        mentions.entity,
        bool_or(mentions.fine_form IS NOT DISTINCT FROM 'name' OR mentions.previous_form = 'name') AS is_named,
        bool_or(coalesce(documents.title, mentions.extra['title'], mentions.extra['topic']) IS NOT NULL) AS has_title,
        bool_or(
            lower(mentions.text) = lower(coalesce(documents.title, mentions.extra['title'], mentions.extra['topic']))
        ) AS is_in_title
    FROM mention_records AS mentions
    LEFT JOIN document_records AS documents
        ON mentions.source = documents.source AND mentions.document = documents.document
    WHERE mentions.source = $source
    GROUP BY mentions.document, mentions.entity
),

-- Readers know a text's topic by name, from its title. VaREG and GREC mark no other referent.
named AS (
    SELECT
        document,
        entity,
        is_named,
        is_named OR entity = 'topic' OR coalesce(is_in_title, FALSE)
        OR (has_title AND count(*) OVER (PARTITION BY document) = 1) AS has_name
    FROM chains
),

-- Where the types only repeat animacy, `other` takes in places and organisations, unlike another source's.
typed AS (
    SELECT bool_or(referent_type <> animacy) AS has_types FROM contexts
    WHERE source = $source
)

SELECT
    contexts.*,
    form_mapping.form AS original_form,
    CASE WHEN typed.has_types THEN contexts.referent_type END AS stated_type,
    annotated.mention IS NOT NULL AS has_mention_id,
    annotated.document AS corpus_document,
    coalesce(annotated.entity, contexts.entity) AS chain,
    coalesce(contexts.sentence, annotated.sentence) AS sentence_number,
    CASE
        WHEN contexts.unit = 'slot' THEN contexts.gap_number ELSE
            coalesce(annotated.ordinal, try_cast(contexts.id AS BIGINT))
    END AS place,
    coalesce(gapped.text, sentences.text) AS passage,
    md5(gapped.text) AS text_digest,
    CASE
        WHEN contexts.unit = 'slot'
            THEN
                contexts.id IN (
                    SELECT slots.slot FROM slots
                    WHERE slots.source = $source
                )
        ELSE form_mapping.form IS NOT NULL AND contexts.mention_count > 0
    END AS is_predicted,
    -- Only a corpus shows all that a referent is called, and only if it tells names from other forms.
    coalesce(
        contexts.unit = 'mention' AND NOT named.has_name AND (SELECT bool_or(anyone.is_named) FROM named AS anyone),
        FALSE
    ) AS is_nameless,
    -- Without a helper sentence, the subject is the wording of a gap and may not have been shown.
    CASE WHEN gapped.helper IS NOT NULL THEN gapped.subject END AS shown_subject
FROM contexts
CROSS JOIN typed
INNER JOIN source_records ON contexts.source = source_records.source
LEFT JOIN form_mapping ON contexts.original_fine_form = form_mapping.fine_form
LEFT JOIN mention_records AS annotated
    ON
        coalesce(source_records.corpus, contexts.source) = annotated.source
        AND contexts.mention = annotated.mention
LEFT JOIN gapped_text_records AS gapped
    ON contexts.source = gapped.source AND contexts.document = gapped.document
LEFT JOIN sentence_records AS sentences
    ON
        contexts.source = sentences.source
        AND contexts.document = sentences.document
        AND contexts.sentence = sentences.sentence
LEFT JOIN named ON contexts.document = named.document AND contexts.entity = named.entity
WHERE
    contexts.source = $source AND contexts.mention_excluded IS NULL
    AND (contexts.unit = 'slot' OR contexts.original_fine_form <> 'zero' OR form_mapping.form IS NOT NULL)
    AND hash(coalesce(
        contexts.document || CASE WHEN contexts.unit = 'slot' THEN '' ELSE contexts.entity END, contexts.id
    )) % $batches = $batch
