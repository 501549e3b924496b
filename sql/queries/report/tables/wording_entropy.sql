WITH by_slot AS (
    SELECT
        form,
        count(*) AS wordings,
        any_value(entropy) AS entropy
    FROM wordings
    WHERE source = $source
    GROUP BY slot, form
)

SELECT
    form,
    count(*) AS slots,
    avg(wordings) AS mean_wordings,
    round(avg(entropy), 9) AS mean_entropy
FROM by_slot
GROUP BY form
ORDER BY form
