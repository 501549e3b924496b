-- What foreign and primary keys would have refused in the source being loaded. One row per problem.
SELECT 'mention id ' || mention || ' occurs ' || count(*) || ' times' AS problem
FROM mention_records
WHERE source = $source AND mention IS NOT NULL
GROUP BY mention
HAVING count(*) > 1
UNION ALL
SELECT 'slot ' || slot || ' is described ' || count(*) || ' times' AS problem
FROM slot_records
WHERE source = $source
GROUP BY slot
HAVING count(*) > 1
UNION ALL
SELECT 'document ' || document || ' occurs ' || count(*) || ' times' AS problem
FROM document_records
WHERE source = $source
GROUP BY document
HAVING count(*) > 1
UNION ALL
SELECT 'the text of ' || document || ' occurs ' || count(*) || ' times' AS problem
FROM gapped_text_records
WHERE source = $source
GROUP BY document
HAVING count(*) > 1
UNION ALL
SELECT DISTINCT 'answers name slot ' || answers.slot || ', which does not exist' AS problem
FROM response_records AS answers
LEFT JOIN slot_records ON answers.source = slot_records.source AND answers.slot = slot_records.slot
WHERE answers.source = $source AND answers.slot IS NOT NULL AND slot_records.slot IS NULL
ORDER BY problem
LIMIT 100
