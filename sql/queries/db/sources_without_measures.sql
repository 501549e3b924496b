-- The users' corpora from before there were discourse measures, if they have chains in a known order.
SELECT sources.source
FROM source_records AS sources
INNER JOIN mention_records AS mentions ON sources.source = mentions.source
WHERE sources.origin = 'user' AND NOT regexp_matches(sources.settings, '"(derived|joined)": ')
GROUP BY sources.source, sources.settings
HAVING
    bool_and(mentions.n = 1) AND count(mentions.chain_position) > 0 AND count(mentions.document) = count(*)
    AND (NOT contains(sources.settings, '"reader": "table"') OR count(mentions.first_word) = count(*))
ORDER BY sources.source
