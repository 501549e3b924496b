-- These regressions hold the ids of people or groups, in a condition or as a factor's values. A report shows only
-- current results, so it leaves them out until they are fitted again.

UPDATE run_sources SET fingerprint = 'outdated'
WHERE run IN (
    WITH used AS (
        SELECT
            run,
            -- Quoted values go, but not the key in extra['speaker'].
            unnest(regexp_extract_all(regexp_replace(
                regexp_replace(lower(condition), '\[''(\w+)''\]', ' \1', 'g'), '''[^'']*''', '', 'g'
            ), '\w+')) AS name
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
        OR regexp_full_match(
            used.name,
            '(participant|speaker|worker|subject|subj|respondent|informant|prolific|assignment|user|ppt)'
            || '_?(p?id|name|code|no|nr|num|number)?|(person|response|session|submission)_?id'
            || '|pid|ip(_?address)?|e_?mail'
        )
);
