-- These regressions hold the ids of people or groups, in a condition or as a factor's values. A report shows only
-- current results, so it leaves them out until they are fitted again.

UPDATE run_sources SET fingerprint = 'outdated'
WHERE run IN (
    WITH used AS (
        SELECT
            run,
            unnest(regexp_extract_all(lower(condition), '\w+')) AS name
        FROM explain_fits
        UNION
        SELECT
            run,
            unnest(regexp_extract_all(feature, '\w+')) AS name
        FROM explain_coefficients
        WHERE value IS NOT NULL
    )

    SELECT used.run FROM used
    LEFT JOIN explain_groups ON used.run = explain_groups.run
    WHERE
        list_contains(string_split(explain_groups.grouped_by, ':'), used.name)
        OR regexp_full_match(used.name, '(participant|speaker|worker|respondent|informant|prolific)_?(p?id)?')
        OR regexp_full_match(used.name, '(subject|subj|assignment|user)_?id|pid')
);
