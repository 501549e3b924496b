-- Internal. Counts the observations. A load stores these rows in stored_tallies, for each feature set too.
SELECT
    source,
    each_computed_feature,
    original_fine_form,
    fine_form,
    coalesce(excluded, filter_reason) AS excluded,
    cast(sum(n) AS BIGINT) AS n
FROM observations
GROUP BY source, each_computed_feature, original_fine_form, fine_form, coalesce(excluded, filter_reason)
