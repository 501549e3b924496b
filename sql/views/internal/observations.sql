-- Internal. Every choice of a form, with its context. One row per mention, an answer or a tally of either.
SELECT
    contexts.*,
    cast(NULL AS TEXT) AS participant,
    contexts.original_fine_form AS fine_form,
    contexts.mention_excluded AS excluded,
    contexts.mention_count AS n,
    NULL AS answer_extra,
    contexts.original_text AS text
FROM contexts
WHERE contexts.unit = 'mention'
UNION ALL
SELECT
    contexts.*,
    response_records.participant,
    response_records.fine_form,
    response_records.excluded,
    response_records.n,
    response_records.extra AS answer_extra,
    response_records.text
FROM contexts
INNER JOIN response_records
    ON contexts.source = response_records.source AND contexts.id = response_records.slot
WHERE contexts.unit = 'slot'
