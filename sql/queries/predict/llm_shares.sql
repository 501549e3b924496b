-- The share of each form in the answers of the LLM $source, with half an answer added to every form.
-- One row per slot and form. document_share, the mean over the document, shows how the LLM names that referent.
WITH smoothed AS (
    SELECT
        slot,
        document,
        form,
        (cast(n AS DOUBLE) + 0.5) / (total + 0.5 * count(*) OVER (PARTITION BY slot)) AS share
    FROM parallel_distribution
    WHERE source = $source
)

SELECT
    slot,
    form,
    share,
    -- An ordered sum gives the same bits on every run.
    CASE WHEN document IS NOT NULL THEN list_avg(list_sort(list(share) OVER (PARTITION BY document, form))) END
        AS document_share
FROM smoothed
