-- The lists to which an LLM gave the same reply every time.
SELECT list FROM study_replies
WHERE source = $source
GROUP BY list
HAVING count(*) > 1 AND count(DISTINCT reply) = 1
ORDER BY list
