SELECT
    count(*) AS figures,
    count(*) FILTER (verdict = 'reproduced') AS reproduced,
    count(*) FILTER (verdict = 'within the spread over splits') AS within_spread,
    count(*) FILTER (verdict = 'differs') AS differing,
    count(*) FILTER (verdict = 'not computed') AS not_computed
FROM reproduction
