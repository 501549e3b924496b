-- Each staged mention's place in its document, and what it is to the others. One row per mention.
-- The antecedent is the chain's previous link, by start, outer span first. With $history 'kept', a link is a kept,
-- overt mention. With 'all', it is any mention that exclusion_reasons does not rule out.
-- start_word and end_word count from the start of the document. A zero ends just before it starts.
SELECT
    staged.ordinal,
    staged.document,
    staged.entity,
    staged.grammatical_role,
    staged.excluded,
    staged.paragraph,
    staged.sentence,
    staged.start_word,
    staged.end_word,
    CASE
        WHEN $history = 'all' THEN CASE WHEN NOT reasons.is_antecedent THEN 0 ELSE 1 END
        WHEN staged.excluded IS NOT NULL OR (fine_forms.is_zero AND fine_forms.broader_form IS NULL) THEN 0
        ELSE 1
    END AS is_link,
    CASE
        WHEN $history = 'all' THEN staged.excluded IS NULL OR coalesce(reasons.is_antecedent, TRUE)
        ELSE coalesce(staged.excluded, 'singleton') = 'singleton' AND coalesce(staged.fine_form, '') <> 'zero'
    END AS competes,
    coalesce(
        CASE WHEN $history = 'all' THEN CASE WHEN fine_forms.is_zero THEN 'zero' ELSE reasons.previous_form END END,
        fine_forms.broader_form,
        staged.fine_form,
        CASE WHEN staged.excluded = 'unacceptable' THEN 'other' ELSE 'unknown' END
    ) AS form,
    row_number() OVER (
        PARTITION BY staged.document
        ORDER BY
            staged.paragraph ASC,
            staged.sentence ASC,
            staged.start_word ASC,
            -- A zero stands before the word that it shares a start with.
            CASE
                WHEN $history = 'all' AND staged.end_word < staged.start_word THEN 1000000000000000000
                ELSE staged.end_word
            END DESC,
            staged.ordinal ASC
    ) AS place
FROM staged_mentions AS staged
LEFT JOIN fine_forms ON staged.fine_form = fine_forms.fine_form
LEFT JOIN exclusion_reasons AS reasons
    ON replace(replace(lower(staged.history_reason), ' ', '_'), '-', '_') = reasons.reason
