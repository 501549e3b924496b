-- Krippendorff's alpha for the forms of the kept answers. One row per experiment with a slot of two or more.
WITH by_form AS (
    SELECT
        source,
        count(*) AS slots,
        cast(sum(n) AS DOUBLE) AS n,
        sum(cast(n AS DOUBLE) * (total - n) / (total - 1)) AS disagreements
    FROM parallel_distribution
    WHERE total > 1
    GROUP BY source, form
)

SELECT
    source,
    max(slots) AS slots,
    cast(sum(n) AS BIGINT) AS n,
    1 - (sum(n) - 1) * sum(disagreements) / nullif(sum(n) * sum(n) - sum(n * n), 0) AS alpha
FROM by_form
GROUP BY source
