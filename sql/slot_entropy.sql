-- How much participants disagree in each slot, from unsmoothed frequencies. One row a source and slot.
WITH summed AS (
    SELECT
        source,
        slot,
        document,
        category,
        grammatical_role,
        previous_form,
        animacy,
        sentence_recency,
        paragraph_recency,
        total AS n,
        count(*) AS form_count,
        sum(n * ln(cast(total AS DOUBLE) / greatest(n, 1))) / total AS nats
    FROM parallel_distribution
    GROUP BY
        source,
        slot,
        document,
        category,
        grammatical_role,
        previous_form,
        animacy,
        sentence_recency,
        paragraph_recency,
        total
)

SELECT
    source,
    slot,
    document,
    category,
    grammatical_role,
    previous_form,
    animacy,
    sentence_recency,
    paragraph_recency,
    n,
    nats / ln(2) AS entropy,
    nats / ln(form_count) AS normalised_entropy
FROM summed
