-- Turns spans and their traits into mentions: what holds for a whole chain, and the first exclusion that applies.
-- One row per staged span, for either kind of syntax. $keep lists the exclusions that are switched off.
WITH switches AS (
    SELECT cast($keep AS TEXT[]) AS kept
),

judged AS (
    SELECT
        spans.ordinal,
        spans.document,
        spans.entity,
        traits.entity_type,
        traits.is_human,
        traits.label,
        traits.grammatical_role,
        NOT list_contains(switches.kept, 'singleton') AS drops_singletons,
        CASE
            WHEN traits.is_zero AND NOT list_contains(switches.kept, 'zero') THEN 'zero'
            WHEN traits.lacks_syntax AND NOT list_contains(switches.kept, 'no_syntax') THEN 'no_syntax'
            WHEN traits.is_clausal AND NOT list_contains(switches.kept, 'clausal') THEN 'clausal'
            WHEN traits.is_non_nominal AND NOT list_contains(switches.kept, 'non_nominal') THEN 'non_nominal'
            WHEN traits.is_appositive AND NOT list_contains(switches.kept, 'appositive') THEN 'appositive'
            WHEN traits.is_predicative AND NOT list_contains(switches.kept, 'predicative') THEN 'predicative'
            WHEN traits.is_first_second_person AND NOT list_contains(switches.kept, 'first_second_person')
                THEN 'first_second_person'
            WHEN traits.is_relative_pronoun AND NOT list_contains(switches.kept, 'relative_pronoun')
                THEN 'relative_pronoun'
            WHEN traits.is_expletive AND NOT list_contains(switches.kept, 'expletive') THEN 'expletive'
            WHEN traits.is_modifier AND NOT list_contains(switches.kept, 'modifier') THEN 'modifier'
        END AS reason
    FROM staged_spans AS spans
    INNER JOIN staged_traits AS traits ON spans.ordinal = traits.ordinal
    CROSS JOIN switches
),

-- Ordinals follow reading order, so the lowest with a type has the chain's first.
chains AS (
    SELECT
        document,
        entity,
        arg_min(entity_type, ordinal) AS entity_type,
        arg_min(is_human, ordinal) AS is_human,
        count(*) FILTER (WHERE coalesce(reason, '') NOT IN ('appositive', 'predicative')) AS mentions
    FROM judged
    GROUP BY document, entity
)

SELECT
    spans.ordinal,
    concat_ws(':', spans.document, spans.sentence, spans.extent, spans.entity) AS mention,
    spans.document,
    spans.genre,
    spans.entity,
    spans.text,
    spans.paragraph,
    spans.sentence,
    spans.first_word,
    spans.last_word,
    spans.start_word,
    spans.end_word,
    spans.start_char,
    spans.end_char,
    judged.label,
    judged.grammatical_role,
    CASE chains.entity_type
        WHEN 'person' THEN 'human'
        WHEN 'organization' THEN 'organisation'
        ELSE chains.entity_type
    END AS referent_type,
    CASE WHEN chains.is_human THEN 'human' WHEN NOT chains.is_human THEN 'other' END AS animacy,
    coalesce(judged.reason, CASE WHEN judged.drops_singletons AND chains.mentions < 2 THEN 'singleton' END) AS excluded
FROM judged
INNER JOIN staged_spans AS spans ON judged.ordinal = spans.ordinal
INNER JOIN chains ON judged.document = chains.document AND judged.entity = chains.entity
