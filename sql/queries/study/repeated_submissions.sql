-- How many of a source's submissions repeat a list that the participant had done.
SELECT count(*) - count(DISTINCT [participant, list]) AS repeats FROM study_submissions
WHERE source = $source AND excluded IS NULL
