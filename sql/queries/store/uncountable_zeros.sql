-- Zeros that stay excluded although the inventory has the form. Format 5 did not record their other exclusions.
SELECT
    source,
    sum(n) AS n
FROM stored_tallies
WHERE excluded = 'zero' AND 'zero' IN (SELECT form_mapping.fine_form FROM form_mapping)
GROUP BY source
