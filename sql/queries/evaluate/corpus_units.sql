-- A corpus as units to score: single mentions, or those that share a document and category.
SELECT
    CASE WHEN $by_mention THEN mentions.mention END AS mention,
    mentions.document,
    coalesce(mentions.extra['speaker'], mentions.extra['participant']) AS refvar_speaker,
    mentions.genre,
    mentions.category,
    forms.form,
    cast(sum(CASE WHEN mentions.form = forms.form THEN mentions.n ELSE 0 END) AS BIGINT) AS n
FROM mentions
CROSS JOIN forms
WHERE mentions.source = $source AND mentions.excluded IS NULL AND mentions.n > 0
GROUP BY ALL
ORDER BY ALL
