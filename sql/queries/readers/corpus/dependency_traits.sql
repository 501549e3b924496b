-- Derives a span's head, and from it the form, the role and the grounds for exclusion, by Universal Dependencies.
-- One row per staged span. corpus_mentions.sql takes it from there.
-- $placeholder is the one entity type that the corpus has so far, if that says nothing.
-- $keeps_zeros is whether the load has --keep zero.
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
            -- Without a tree, the pronoun in "my brother" would pass for its head.
            WHEN words.upos = 'PRON' AND words.relation = '_' THEN 3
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
        -- NULL unless the span is a coordination.
        bool_and(words.upos = 'PROPN') FILTER (
            WHERE covered.node IS NOT NULL AND words.base_relation = 'conj'
        ) AS joins_only_names,
        bool_or(
            covered.node IS NOT NULL
            AND words.base_relation = 'det'
            AND regexp_matches(words.features, 'PronType=[^|]*Dem')
        ) AS has_demonstrative
    FROM heads
    INNER JOIN words ON heads.node = words.parent
    LEFT JOIN covered ON heads.ordinal = covered.ordinal AND words.node = covered.node
    WHERE words.base_relation IN ('cop', 'nsubj', 'csubj', 'case', 'det', 'conj')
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

inherited (node, bearer, relation) AS (
    SELECT
        heirs.node,
        words.node AS bearer,
        words.relation
    FROM heirs
    INNER JOIN words ON heirs.parent = words.node
    LEFT JOIN heirs AS elders ON heirs.parent = elders.node
    WHERE elders.node IS NULL
    UNION ALL
    SELECT
        heirs.node,
        inherited.bearer,
        inherited.relation
    FROM inherited
    INNER JOIN heirs ON inherited.node = heirs.parent
),

-- A genitive nmod possesses, unless an adposition governs it. A name may carry its case on a later word.
possessors AS MATERIALIZED (
    SELECT words.node
    FROM words
    WHERE
        words.base_relation = 'nmod'
        AND words.node IN (
            SELECT CASE WHEN genitives.base_relation = 'flat' THEN genitives.parent ELSE genitives.node END
            FROM words AS genitives
            WHERE regexp_matches(genitives.features, '(^|\|)Case=[^|]*Gen')
        )
        AND NOT EXISTS (
            SELECT 1 FROM words AS adpositions
            WHERE adpositions.parent = words.node AND adpositions.base_relation = 'case' AND adpositions.upos = 'ADP'
        )
        -- An empty node's adposition is in its relation, as in nmod:od:gen.
        AND words.relation NOT LIKE 'nmod:%:gen'
),

headed AS MATERIALIZED (
    SELECT
        words.*,
        heads.ordinal,
        heads.has_noun_or_verb,
        heads.is_one_word,
        dependents.joins_only_names,
        dependents.joins_only_names IS NOT NULL AS is_coordination,
        spans.document,
        spans.entity,
        spans.entity_type,
        coalesce(inherited.relation, words.relation) AS role_relation,
        regexp_extract(words.features, 'PronType=([^|]*)', 1) AS pronoun_type,
        contains(words.features, 'Poss=Yes')
        OR regexp_matches(coalesce(inherited.relation, words.relation), '^((nmod|det):poss|nmod:(att|assmod)$)')
        OR possessors.node IS NOT NULL AS is_possessive
    FROM heads
    INNER JOIN words ON heads.node = words.node
    INNER JOIN staged_spans AS spans ON heads.ordinal = spans.ordinal
    LEFT JOIN dependents ON heads.ordinal = dependents.ordinal
    LEFT JOIN inherited ON heads.node = inherited.node
    LEFT JOIN possessors ON coalesce(inherited.bearer, heads.node) = possessors.node
),

-- From a word that may be demonstrative or relative, up to the head of its clause.
climbs (ordinal, node, parent, relation) AS (
    SELECT
        ordinal,
        node,
        parent,
        relation
    FROM headed
    WHERE contains(pronoun_type, 'Dem') AND regexp_matches(pronoun_type, 'Rel|Int')
    UNION ALL
    SELECT
        climbs.ordinal,
        words.node,
        words.parent,
        words.relation
    FROM climbs
    INNER JOIN words ON climbs.parent = words.node
    WHERE NOT regexp_matches(climbs.relation, '^(acl|advcl|ccomp|csubj|parataxis)')
),

-- A plain acl with a subordinator, as in "die Idee, dass der lacht", is no relative clause.
relatives AS (
    SELECT climbs.ordinal
    FROM climbs
    WHERE
        contains(climbs.relation, ':relcl')
        OR (starts_with(climbs.relation, 'acl') AND climbs.node NOT IN (
            SELECT marks.parent FROM words AS marks
            WHERE marks.relation = 'mark' AND marks.parent IS NOT NULL
        ))
),

formed AS MATERIALIZED (
    SELECT
        headed.*,
        CASE
            WHEN headed.joins_only_names AND headed.upos = 'PROPN' THEN 'name'
            WHEN headed.is_coordination AND headed.upos <> '_' THEN 'description'
            WHEN
                headed.upos IN ('PRON', 'DET') AND (contains(headed.pronoun_type, 'Prs') OR NOT headed.has_noun_or_verb)
                THEN 'pronoun'
            WHEN headed.upos = '_' AND headed.is_empty THEN 'pronoun'
            WHEN headed.upos = 'PROPN' THEN 'name'
            WHEN headed.upos = 'NUM' AND headed.is_one_word AND regexp_full_match(headed.form, '[12][0-9]{3}')
                THEN 'name'
            WHEN headed.upos <> '_' THEN 'description'
        END AS coarse_form,
        coalesce(
            -- French mon refers to its possessor.
            CASE
                WHEN contains(headed.features, 'Poss=Yes') AND headed.upos IN ('PRON', 'DET')
                    THEN nullif(regexp_extract(headed.features, 'Person\[psor\]=([^|]*)', 1), '')
            END,
            nullif(regexp_extract(headed.features, '(?:^|\|)Person=([^|]*)', 1), ''),
            known.person
        ) AS head_person,
        -- Pronouns tell nothing here. Animacy is to predict the form, so the form must not be its evidence.
        CASE
            WHEN headed.is_empty OR headed.upos NOT IN ('NOUN', 'PROPN') THEN NULL
            WHEN named.label IS NOT NULL THEN coalesce(named.referent_type = 'human', FALSE)
            WHEN regexp_matches(headed.features, 'Animacy=(Hum|Anim)(\||$)') THEN TRUE
            WHEN regexp_matches(headed.features, 'Animacy=(Inan|Nhum)(\||$)') THEN FALSE
        END AS has_human_noun
    FROM headed
    LEFT JOIN entity_types AS named ON lower(regexp_extract(headed.features, 'NamedEntity=(\w+)', 1)) = named.label
    LEFT JOIN pronoun_lemmas AS known
        ON
            known.lemma = CASE
                WHEN
                    headed.upos IN ('PRON', 'DET') AND (
                        contains(headed.pronoun_type, 'Prs') OR contains(headed.features, 'Poss=Yes')
                        OR (headed.upos = 'PRON' AND headed.pronoun_type = '')
                    )
                    THEN lower(coalesce(nullif(headed.lemma, '_'), headed.form))
            END
            AND contains(headed.features, known.needs_feature)
),

-- A clause has a head of its own, unless it only completes another verb (xcomp). Clauses are numbered by their heads.
clause_heads AS MATERIALIZED (
    SELECT
        node,
        -- Each document has its own range of node numbers.
        row_number() OVER (PARTITION BY node // 4294967296 ORDER BY node) AS clause
    FROM words
    WHERE
        NOT is_empty AND (
            lower(base_relation) IN ('root', 'csubj', 'ccomp', 'advcl', 'acl', 'parataxis')
            OR (base_relation = 'conj' AND (upos IN ('VERB', 'AUX') OR node IN (
                SELECT own.parent FROM words AS own
                WHERE own.base_relation IN ('cop', 'nsubj')
            )))
        )
),

to_clause (ordinal, node) AS (
    SELECT
        ordinal,
        node
    FROM heads
    UNION ALL
    SELECT
        to_clause.ordinal,
        words.parent
    FROM to_clause
    INNER JOIN words ON to_clause.node = words.node
    WHERE words.parent IS NOT NULL AND words.node NOT IN (SELECT clause_heads.node FROM clause_heads)
),

clauses AS (
    SELECT
        to_clause.ordinal,
        clause_heads.clause
    FROM to_clause
    INNER JOIN clause_heads ON to_clause.node = clause_heads.node
),

-- A chain's first type says whether it is human. Without one its nouns do, by majority.
chains AS (
    SELECT
        document,
        entity,
        arg_min(entity_type, ordinal) FILTER (WHERE entity_type IS DISTINCT FROM $placeholder) AS entity_type,
        avg(cast(has_human_noun AS INTEGER)) >= 0.5 AS has_human_nouns
    FROM formed
    GROUP BY document, entity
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
    CASE
        WHEN entity_types.referent_type = 'human' THEN 'human'
        WHEN chains.entity_type IS NOT NULL THEN 'other'
        WHEN chains.has_human_nouns THEN 'human'
        WHEN NOT chains.has_human_nouns THEN 'other'
    END AS animacy,
    [
        CASE WHEN formed.is_empty THEN 'zero' END,
        -- A zero needs no syntax, unless it is to count as its node's form.
        CASE WHEN '_' IN (formed.relation, formed.upos) AND ($keeps_zeros OR NOT formed.is_empty) THEN 'no_syntax' END,
        CASE WHEN formed.upos IN ('VERB', 'AUX') OR dependents.holds_clause THEN 'clausal' END,
        CASE
            WHEN formed.upos NOT IN ('NOUN', 'PROPN', 'PRON', 'NUM', 'DET', 'ADJ', 'SYM', 'X', '_') THEN 'non_nominal'
        END,
        CASE
            WHEN formed.base_relation = 'appos' AND EXISTS (
                SELECT 1 FROM headed AS anchors
                WHERE anchors.node = formed.parent AND anchors.entity = formed.entity
            ) THEN 'appositive'
        END,
        CASE WHEN dependents.has_outer_copula AND NOT dependents.has_case_marker THEN 'predicative' END,
        CASE
            WHEN formed.coarse_form = 'pronoun' AND left(formed.head_person, 1) IN ('1', '2') THEN 'first_second_person'
        END,
        CASE
            WHEN
                formed.upos IN ('PRON', 'DET') AND regexp_matches(formed.pronoun_type, 'Rel|Int') AND (
                    NOT contains(formed.pronoun_type, 'Dem')
                    OR formed.ordinal IN (SELECT relatives.ordinal FROM relatives)
                )
                THEN 'relative_pronoun'
        END,
        CASE WHEN formed.base_relation = 'expl' THEN 'expletive' END,
        CASE
            WHEN formed.base_relation IN ('compound', 'amod', 'flat', 'nummod') AND NOT formed.is_possessive
                THEN 'modifier'
        END
    ] AS grounds,
    nullif(formed.relation, '_') AS relation,
    nullif(formed.lemma, '_') AS lemma,
    CASE
        WHEN formed.is_coordination THEN 'Plur'
        ELSE nullif(regexp_extract(formed.features, '(?:^|\|)Number=([^|]*)', 1), '')
    END AS number,
    CASE
        WHEN NOT formed.is_coordination THEN nullif(regexp_extract(formed.features, '(?:^|\|)Gender=([^|]*)', 1), '')
    END AS gender,
    CASE WHEN NOT formed.is_coordination THEN formed.head_person END AS person,
    cast(clauses.clause AS TEXT) AS clause
FROM formed
LEFT JOIN clauses ON formed.ordinal = clauses.ordinal
LEFT JOIN dependents ON formed.ordinal = dependents.ordinal
INNER JOIN chains ON formed.document = chains.document AND formed.entity = chains.entity
LEFT JOIN entity_types ON lower(chains.entity_type) = entity_types.label
