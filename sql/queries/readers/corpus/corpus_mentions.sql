-- Turns spans and their traits into mentions: what holds for a whole chain, and the first exclusion that applies.
-- One row per staged span, for any kind of annotation. $keep lists the exclusions that are switched off.
-- `grounds` has each exclusion that applies, in order of precedence, and NULL for each that does not.
-- What the file states of a span outranks its traits.

-- The linter takes a lambda's parameter for a column.
-- noqa: disable=RF02
WITH rules AS (
    SELECT
        cast($keep AS TEXT[]) AS kept,
        list(reason) FILTER (WHERE NOT is_antecedent OR previous_form = 'other') AS of_history
    FROM exclusion_reasons
),

traits AS (
    SELECT
        derived.ordinal,
        derived.entity_type,
        derived.animacy,
        CASE
            WHEN stated.fine_form = 'description' AND derived.label = 'demonstrative' THEN derived.label
            ELSE coalesce(stated.label, derived.label)
        END AS label,
        coalesce(stated.grammatical_role, derived.grammatical_role) AS grammatical_role,
        CASE
            WHEN stated.ordinal IS NULL THEN derived.grounds
            ELSE list_prepend(
                stated.ground, list_filter(derived.grounds, LAMBDA found: NOT list_contains(stated.denied, found))
            )
        END AS grounds
    FROM staged_traits AS derived
    LEFT JOIN staged_statements AS stated ON derived.ordinal = stated.ordinal
),

judged AS (
    SELECT
        spans.ordinal,
        spans.document,
        spans.entity,
        spans.sentence,
        spans.extent,
        traits.entity_type,
        traits.animacy,
        traits.label,
        traits.grammatical_role,
        list_contains(traits.grounds, 'zero') AS is_zero,
        list_contains(rules.kept, 'zero') AS keeps_zeros,
        NOT list_contains(rules.kept, 'singleton') AS drops_singletons,
        list_filter(traits.grounds, LAMBDA ground: ground IS NOT NULL AND NOT list_contains(rules.kept, ground))
            AS reasons,
        -- What a mention is to the next one does not depend on whether it is counted.
        list_filter(traits.grounds, LAMBDA ground: list_contains(rules.of_history, ground))[1] AS history_reason
    FROM staged_spans AS spans
    INNER JOIN traits ON spans.ordinal = traits.ordinal
    CROSS JOIN rules
),

-- Ordinals follow reading order, so the lowest with a type has the chain's first.
chains AS (
    SELECT
        document,
        entity,
        arg_min(entity_type, ordinal) AS entity_type,
        count(*) FILTER (WHERE coalesce(reasons[1], '') NOT IN ('appositive', 'predicative')) AS mentions
    FROM judged
    GROUP BY document, entity
),

typed_chains AS (
    SELECT
        chains.*,
        coalesce(entity_types.referent_type, chains.entity_type) AS referent_type
    FROM chains
    LEFT JOIN entity_types ON lower(chains.entity_type) = entity_types.label
)

SELECT
    judged.ordinal,
    concat_ws(':', judged.document, judged.sentence, judged.extent, judged.entity) AS mention,
    judged.grammatical_role,
    judged.animacy,
    judged.history_reason,
    chains.referent_type,
    CASE WHEN judged.is_zero AND NOT judged.keeps_zeros THEN 'zero' ELSE judged.label END AS label,
    -- Whether a zero counts is left to the inventory, so it is stored with the next reason, if it has one.
    CASE
        WHEN judged.reasons[1] = 'zero' THEN 'zero'
        WHEN judged.is_zero AND judged.keeps_zeros THEN 'zero as ' || judged.label
    END AS fine_form,
    coalesce(
        CASE WHEN judged.reasons[1] = 'zero' THEN judged.reasons[2] ELSE judged.reasons[1] END,
        CASE WHEN judged.drops_singletons AND chains.mentions < 2 THEN 'singleton' END
    ) AS excluded
FROM judged
LEFT JOIN typed_chains AS chains ON judged.document = chains.document AND judged.entity = chains.entity
