-- Derives a span's head, and from it the form, the role and the grounds for exclusion, by Universal Dependencies.
-- One row per staged span. corpus_mentions.sql takes it from there.
WITH RECURSIVE words AS MATERIALIZED (
    SELECT
        *,
        split_part(relation, ':', 1) AS base_relation
    FROM staged_words
),

covered AS MATERIALIZED (
    SELECT
        ordinal,
        unnest(range(first_node, last_node + 1)) AS node
    FROM staged_parts
),

span_words AS (
    SELECT
        covered.ordinal,
        covered.node,
        words.upos,
        words.is_empty,
        CASE
            WHEN covered.node = spans.declared_head AND (words.is_empty OR parents.node IS NULL) THEN 0
            WHEN words.is_empty THEN 5
            WHEN parents.node IS NOT NULL THEN 4
            WHEN words.upos IN ('NOUN', 'PROPN', 'PRON', 'NUM') THEN 1
            WHEN words.upos IN ('ADP', 'AUX', 'CCONJ', 'SCONJ', 'PART', 'PUNCT', 'DET') THEN 3
            ELSE 2
        END AS head_rank
    FROM covered
    INNER JOIN words ON covered.node = words.node
    INNER JOIN staged_spans AS spans ON covered.ordinal = spans.ordinal
    LEFT JOIN covered AS parents ON covered.ordinal = parents.ordinal AND words.parent = parents.node
),

heads AS MATERIALIZED (
    SELECT
        ordinal,
        -- Node numbers stay far below the multiplier, so this is the leftmost word of the best rank.
        arg_min(node, head_rank * 1000000000000000000 + node) AS node,
        bool_or(upos IN ('NOUN', 'PROPN', 'VERB') AND NOT is_empty) AS has_noun_or_verb,
        count(*) = 1 AS is_one_word
    FROM span_words
    GROUP BY ordinal
),

dependents AS (
    SELECT
        heads.ordinal,
        bool_or(covered.node IS NOT NULL AND words.base_relation IN ('cop', 'nsubj', 'csubj')) AS holds_clause,
        bool_or(covered.node IS NULL AND words.base_relation = 'cop') AS has_outer_copula,
        bool_or(words.base_relation = 'case') AS has_case_marker,
        bool_or(
            covered.node IS NOT NULL
            AND words.base_relation = 'det'
            AND regexp_matches(words.features, 'PronType=[^|]*Dem')
        ) AS has_demonstrative
    FROM heads
    INNER JOIN words ON heads.node = words.parent
    LEFT JOIN covered ON heads.ordinal = covered.ordinal AND words.node = covered.node
    GROUP BY heads.ordinal
),

-- Conjuncts and appositions take their parent's relation, except a conjunct with a copula of its own.
heirs AS MATERIALIZED (
    SELECT
        words.node,
        words.parent
    FROM words
    WHERE
        words.parent IS NOT NULL
        AND words.base_relation IN ('conj', 'appos')
        AND NOT (
            words.base_relation = 'conj'
            AND EXISTS (
                SELECT 1 FROM words AS copulas
                WHERE copulas.parent = words.node AND copulas.base_relation = 'cop'
            )
        )
),

inherited (node, relation) AS (
    SELECT
        heirs.node,
        words.relation
    FROM heirs
    INNER JOIN words ON heirs.parent = words.node
    LEFT JOIN heirs AS elders ON heirs.parent = elders.node
    WHERE elders.node IS NULL
    UNION ALL
    SELECT
        heirs.node,
        inherited.relation
    FROM inherited
    INNER JOIN heirs ON inherited.node = heirs.parent
),

headed AS MATERIALIZED (
    SELECT
        words.*,
        heads.ordinal,
        heads.has_noun_or_verb,
        heads.is_one_word,
        spans.entity,
        spans.entity_type,
        coalesce(inherited.relation, words.relation) AS role_relation,
        regexp_extract(words.features, 'PronType=([^|]*)', 1) AS pronoun_type,
        contains(words.features, 'Poss=Yes')
        OR regexp_matches(coalesce(inherited.relation, words.relation), '^(nmod|det):poss') AS is_possessive
    FROM heads
    INNER JOIN words ON heads.node = words.node
    INNER JOIN staged_spans AS spans ON heads.ordinal = spans.ordinal
    LEFT JOIN inherited ON heads.node = inherited.node
),

formed AS (
    SELECT
        *,
        CASE
            WHEN upos IN ('PRON', 'DET') AND (contains(pronoun_type, 'Prs') OR NOT has_noun_or_verb) THEN 'pronoun'
            WHEN upos = '_' AND is_empty THEN 'pronoun'
            WHEN upos = 'PROPN' THEN 'name'
            WHEN upos = 'NUM' AND is_one_word AND regexp_full_match(form, '[12][0-9]{3}') THEN 'name'
            WHEN upos <> '_' THEN 'description'
        END AS coarse_form
    FROM headed
)

SELECT
    formed.ordinal,
    formed.entity_type,
    CASE
        WHEN formed.coarse_form = 'description' AND dependents.has_demonstrative THEN 'demonstrative'
        ELSE formed.coarse_form
    END AS label,
    CASE
        WHEN formed.is_possessive THEN 'possessive'
        WHEN starts_with(formed.role_relation, 'nsubj') THEN 'subject'
        WHEN formed.role_relation <> '_' THEN 'object'
    END AS grammatical_role,
    formed.entity_type = 'person' AS is_human,
    formed.is_empty AS is_zero,
    formed.upos = '_' OR formed.relation = '_' AS lacks_syntax,
    formed.upos IN ('VERB', 'AUX') OR dependents.holds_clause AS is_clausal,
    formed.upos NOT IN ('NOUN', 'PROPN', 'PRON', 'NUM', 'DET', 'ADJ', 'SYM', 'X', '_') AS is_non_nominal,
    formed.base_relation = 'appos' AND EXISTS (
        SELECT 1 FROM headed AS anchors
        WHERE anchors.node = formed.parent AND anchors.entity = formed.entity
    ) AS is_appositive,
    dependents.has_outer_copula AND NOT dependents.has_case_marker AS is_predicative,
    formed.coarse_form = 'pronoun' AND regexp_matches(formed.features, '(^|\|)Person=[12]') AS is_first_second_person,
    formed.upos IN ('PRON', 'DET') AND regexp_matches(formed.pronoun_type, 'Rel|Int') AS is_relative_pronoun,
    formed.base_relation = 'expl' AS is_expletive,
    formed.base_relation IN ('compound', 'amod', 'flat', 'nummod') AND NOT formed.is_possessive AS is_modifier
FROM formed
LEFT JOIN dependents ON formed.ordinal = dependents.ordinal
