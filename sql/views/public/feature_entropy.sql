-- How much the form varies for each value of a feature. One row per source, feature and value.
-- entropy pools everything with that value. mean_slot_entropy averages the normalised entropy of an
-- experiment's slots, as the 2016 VaREG study does.
WITH pooled AS (
    SELECT
        features.source,
        features.feature,
        features.value,
        sum(counts.n) AS n,
        sum(counts.total) AS total
    FROM category_features AS features
    INNER JOIN category_counts AS counts
        ON features.source = counts.source AND features.category = counts.category
    GROUP BY features.source, features.feature, features.value, counts.form
),

summed AS (
    SELECT
        source,
        feature,
        value,
        cast(total AS BIGINT) AS n,
        count(*) AS form_count,
        sum(n * ln(cast(total AS DOUBLE) / greatest(n, 1))) / total AS nats
    FROM pooled
    GROUP BY source, feature, value, total
),

by_slot AS (
    SELECT
        features.source,
        features.feature,
        features.value,
        count(*) AS slots,
        avg(slot_entropy.normalised_entropy) AS mean_slot_entropy
    FROM category_features AS features
    INNER JOIN slot_entropy
        ON features.source = slot_entropy.source AND features.category = slot_entropy.category
    GROUP BY features.source, features.feature, features.value
)

SELECT
    summed.source,
    summed.feature,
    summed.value,
    summed.n,
    summed.nats / ln(2) AS entropy,
    summed.nats / ln(summed.form_count) AS normalised_entropy,
    by_slot.slots,
    by_slot.mean_slot_entropy
FROM summed
LEFT JOIN by_slot
    ON summed.source = by_slot.source AND summed.feature = by_slot.feature AND summed.value = by_slot.value
