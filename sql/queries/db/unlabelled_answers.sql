-- The sources with answers that the rules for another language than English left open, and how many those are.
SELECT
    source,
    sum(n) AS answers
FROM response_records
WHERE excluded = 'unlabelled' AND labelled_by LIKE 'rules:%'
GROUP BY source
