-- What is left out only because its form is not among those counted, and so is in no share or distribution.
-- One row per source and such form. A feature set with other forms counts it.
WITH uncounted AS (
    SELECT
        tallies.source,
        CASE WHEN tallies.fine_form = 'empty' THEN 'zero' ELSE tallies.fine_form END AS form,
        tallies.n
    FROM stored_tallies AS tallies
    LEFT JOIN form_mapping ON tallies.fine_form = form_mapping.fine_form
    WHERE tallies.excluded IS NULL AND form_mapping.form IS NULL AND tallies.n > 0
)

SELECT
    source,
    form,
    cast(sum(n) AS BIGINT) AS n
FROM uncounted
GROUP BY source, form
