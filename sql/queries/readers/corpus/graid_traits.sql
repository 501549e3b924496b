-- Derives the form, the role and the grounds for exclusion from a mention's GRAID gloss.
-- One row per staged span, with the columns of dependency_traits.sql.
WITH glossed AS (
    SELECT
        parts.ordinal,
        words.*,
        words.form_parts[-1] AS kind,
        split_part(words.gfunc, '_', 1) AS main_function
    FROM staged_parts AS parts
    INNER JOIN staged_glosses AS words ON parts.first_node = words.node
)

SELECT
    ordinal,
    cast(NULL AS TEXT) AS entity_type,
    CASE
        WHEN kind = 'pro' AND list_contains(form_parts, 'dem') THEN 'demonstrative_pronoun'
        WHEN kind IN ('0', 'f0', 'pro', 'refl') THEN 'pronoun'
        WHEN kind = 'np' AND list_contains(form_parts, 'pn') THEN 'name'
        WHEN kind = 'np' THEN 'description'
    END AS label,
    CASE
        WHEN main_function IN ('s', 'a', 'ncs') THEN 'subject'
        WHEN main_function = 'poss' THEN 'possessive'
        ELSE 'object'
    END AS grammatical_role,
    CASE WHEN ganim IN ('1', '2', 'h', 'd') THEN 'human' WHEN ganim = '' THEN 'other' END AS animacy,
    [
        CASE WHEN list_contains(form_parts, 'nc') THEN 'unclassified' END,
        CASE WHEN kind = 'f0' THEN 'forced_zero' END,
        CASE WHEN kind IN ('0', 'f0') THEN 'zero' END,
        CASE WHEN list_contains(form_parts, 'rel') THEN 'relative_pronoun' END,
        CASE main_function WHEN 'appos' THEN 'appositive' WHEN 'pred' THEN 'predicative' END,
        CASE
            WHEN starts_with(gform, '#') THEN 'clausal'
            WHEN kind = 'refl' THEN 'reflexive'
            WHEN kind NOT IN ('0', 'f0', 'pro', 'np', 'nc') THEN 'non_nominal'
        END,
        CASE WHEN ganim IN ('1', '2') THEN 'first_second_person' END
    ] AS grounds,
    nullif(gfunc, '') AS relation,
    CASE WHEN ganim IN ('1', '2') THEN ganim ELSE '3' END AS person,
    cast(clause AS TEXT) AS clause,
    gform,
    nullif(ganim, '') AS ganim,
    nullif(gloss, '') AS gloss,
    nullif(isnref, '') AS isnref
FROM glossed
