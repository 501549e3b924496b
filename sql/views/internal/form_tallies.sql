-- Internal. The tallies with their category and forms, excluded ones too. Use sum(n).
SELECT
    tallies.source,
    category_of(tallies.each_feature) AS category,
    tallies.each_feature,
    original.form AS original_form,
    chosen.form,
    CASE
        WHEN chosen.form IS NULL AND tallies.fine_form = 'zero' THEN 'zero'
        WHEN tallies.excluded IS NOT NULL THEN tallies.excluded
        WHEN chosen.form IS NULL THEN tallies.fine_form
        WHEN original.form IS NULL AND tallies.original_fine_form IN ('empty', 'zero') THEN 'empty_original'
        WHEN original.form IS NULL AND tallies.original_fine_form IS NOT NULL THEN 'uncounted_original'
    END AS excluded,
    tallies.n
FROM stored_tallies AS tallies
LEFT JOIN form_mapping AS chosen ON tallies.fine_form = chosen.fine_form
LEFT JOIN form_mapping AS original ON tallies.original_fine_form = original.fine_form
WHERE tallies.n > 0
