-- How the answers of a study's sources are labelled, and by what.
SELECT
    responses.source,
    coalesce(responses.excluded, responses.form) AS form,
    responses.labelled_by,
    cast(sum(responses.n) AS BIGINT) AS n
FROM responses
INNER JOIN study_sources ON responses.source = study_sources.source
WHERE study_sources.study = $study
GROUP BY ALL
ORDER BY ALL
