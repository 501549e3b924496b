-- Every number that the papers print, beside refvar's. One row per printed figure; empty until
-- `refvar reproduce` has run on the data now loaded. The verdict is 'reproduced' if ours rounds to the printed
-- value or is within 0.1% of it, 'within the spread over splits' if the printed value is within two standard
-- deviations of our mean, and otherwise 'differs'. The 2022 paper's divergences are compared in nats.
WITH computed AS (
    SELECT
        run,
        concat_ws('/', trained_on, predictor, measure, mean_over) AS key,
        mean AS value,
        sd
    FROM split_summary
    UNION ALL
    SELECT
        run,
        concat_ws('/', trained_on, predictor, measure, mean_over, 'nats') AS key,
        mean * ln(2) AS value,
        sd * ln(2) AS sd
    FROM split_summary
    UNION ALL
    SELECT
        run,
        concat_ws('/', analysis, item, measure) AS key,
        value,
        NULL AS sd
    FROM statistic_results
),

judged AS (
    SELECT
        papers.*,
        computed.value AS computed,
        computed.sd,
        CASE
            WHEN computed.value IS NULL THEN 'not computed'
            WHEN
                abs(computed.value - papers.printed)
                <= greatest(0.5 * power(10.0, -papers.decimals), 0.001 * abs(papers.printed))
                THEN 'reproduced'
            WHEN abs(computed.value - papers.printed) <= 2 * computed.sd THEN 'within the spread over splits'
            ELSE 'differs'
        END AS verdict
    FROM printed_figures AS papers
    INNER JOIN runs ON papers.run = runs.run
    LEFT JOIN computed ON papers.run = computed.run AND papers.key = computed.key
    WHERE runs.is_current
)

SELECT
    paper,
    figure,
    printed,
    computed,
    sd,
    verdict,
    CASE verdict
        WHEN 'reproduced' THEN NULL
        WHEN 'differs' THEN coalesce(cause, 'Cause not known.')
        ELSE cause
    END AS note,
    position,
    decimals,
    CASE WHEN key LIKE '%/nats' THEN 'nats' END AS measured_in
FROM judged
ORDER BY position
