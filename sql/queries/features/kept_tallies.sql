-- The kept counts of each form, by whatever features stand in for the feature set's.
SELECT * EXCLUDE (source, category, original_form, excluded)
FROM form_tallies
WHERE excluded IS NULL
