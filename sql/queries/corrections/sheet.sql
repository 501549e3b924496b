-- The mentions of $source as a review's spreadsheet shows them, with their anchors.
SELECT
    anchors.anchor,
    coalesce(mentions.mention, cast(mentions.ordinal AS TEXT)) AS mention,
    mentions.document,
    mentions.sentence,
    mentions.entity,
    right(concat_ws(' ', earlier.text, substring(own.text, 1, mentions.start_char)), 300) AS left_context,
    mentions.text,
    left(substring(own.text, mentions.end_char + 1), 200) AS right_context,
    mentions.fine_form AS form,
    mentions.grammatical_role,
    mentions.animacy,
    mentions.excluded,
    mentions.extra,
    anchors AS loaded -- noqa: RF02
FROM mention_records AS mentions
INNER JOIN anchors ON mentions.ordinal = anchors.ordinal
LEFT JOIN sentence_records AS own
    ON mentions.source = own.source AND mentions.document = own.document AND mentions.sentence = own.sentence
LEFT JOIN sentence_records AS earlier
    ON own.source = earlier.source AND own.document = earlier.document AND own.sentence = earlier.sentence + 1
WHERE mentions.source = $source
ORDER BY mentions.ordinal
