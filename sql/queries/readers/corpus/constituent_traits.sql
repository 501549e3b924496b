-- Derives a span's head, and from it the form, the role and the grounds for exclusion, from an English Penn parse.
-- One row per staged span, with the columns of dependency_traits.sql. Tags of any other set are staged as NULL.
WITH RECURSIVE tree AS MATERIALIZED (
    SELECT
        node,
        parent,
        depth,
        first_node,
        last_node,
        named_entity,
        lemma,
        lower(form) AS form,
        CASE WHEN form IS NULL THEN regexp_extract(tag, '^[A-Z]*') ELSE nullif(tag, 'XX') END AS tag
    FROM staged_tree
),

-- Among the children of a phrase, the lowest rank heads it.
ranked AS MATERIALIZED (
    SELECT
        tree.*,
        parents.tag AS parent_tag,
        CASE
            WHEN parents.tag IS NULL OR parents.tag IN ('NP', 'NML', 'NX', 'NAC', 'WHNP', 'QP')
                THEN CASE
                    WHEN starts_with(tree.tag, 'NN') OR tree.tag IN ('PRP', 'NX') THEN [0, -tree.first_node]
                    WHEN tree.tag IN ('NP', 'WHNP') AND ends.tag <> 'POS' THEN [1, tree.first_node]
                    WHEN tree.tag IN ('NML', '$', 'CD', 'QP', 'FW', 'ADD', 'SYM') THEN [2, -tree.first_node]
                    WHEN regexp_matches(tree.tag, '^(JJ|ADJP|VB[GN])') THEN [3, -tree.first_node]
                    WHEN regexp_matches(tree.tag, '^(NP|DT|PRP|WP|WDT|EX)') THEN [4, tree.first_node]
                    ELSE [5, tree.first_node]
                END
            WHEN regexp_matches(tree.tag, '^(VB|MD)') AND parents.tag = 'VP' THEN [0, tree.first_node]
            WHEN regexp_matches(tree.tag, '^(VB|MD|VP|S$|SQ|SINV|SBAR)') THEN [1, tree.first_node]
            WHEN parents.tag = 'PP' AND tree.tag IN ('IN', 'TO') THEN [0, tree.first_node]
            WHEN parents.tag = 'ADJP' AND starts_with(tree.tag, 'JJ') THEN [0, tree.first_node]
            WHEN tree.tag = 'NP' THEN [2, tree.first_node]
            WHEN regexp_matches(tree.tag, '^[A-Z]') THEN [3, tree.first_node]
            ELSE [4, tree.first_node]
        END AS head_rank
    FROM tree
    LEFT JOIN tree AS parents ON tree.parent = parents.node
    INNER JOIN tree AS ends ON tree.last_node = ends.node
),

phrases AS MATERIALIZED (
    SELECT
        parent AS node,
        first(node ORDER BY head_rank) AS head_child,
        bool_or(tag IN ('CC', 'CONJP')) AS is_coordination,
        min(first_node) FILTER (WHERE tag = 'VP') AS verb_phrase_start,
        bool_or(
            starts_with(tag, 'VB')
            AND form IN ('be', 'am', 'is', 'are', 'was', 'were', 'been', 'being', '''s', '''re', '''m')
        ) AS has_copula,
        bool_or(tag = 'DT' AND form IN ('this', 'that', 'these', 'those')) AS has_demonstrative
    FROM ranked
    WHERE parent IS NOT NULL
    GROUP BY parent
),

-- Each word, and the phrases that it heads.
projections (word, node, parent, depth) AS (
    SELECT
        node AS word,
        node,
        parent,
        depth
    FROM tree
    WHERE form IS NOT NULL
    UNION ALL
    SELECT
        projections.word,
        tree.node,
        tree.parent,
        tree.depth
    FROM projections
    INNER JOIN phrases ON projections.node = phrases.head_child
    INNER JOIN tree ON phrases.node = tree.node
),

-- A noun that heads a verbless sentence goes no higher than its noun phrase here.
tops AS MATERIALIZED (
    SELECT
        projections.word,
        coalesce(
            arg_min(tree.node, tree.depth) FILTER (WHERE tree.tag IN ('NP', 'NML', 'WHNP')),
            arg_min(tree.node, tree.depth)
        ) AS node,
        min(tree.depth) AS depth
    FROM projections
    INNER JOIN tree ON projections.node = tree.node
    GROUP BY projections.word
),

covered AS (
    SELECT
        ordinal,
        unnest(range(first_node, last_node + 1)) AS node
    FROM staged_parts
),

heads AS MATERIALIZED (
    SELECT
        covered.ordinal,
        first(covered.node ORDER BY tops.depth, ranked.head_rank) AS node,
        max(covered.node) AS last_node,
        count(*) = 1 AS is_one_word,
        bool_or(regexp_matches(ranked.tag, '^(NN|VB)')) AS has_noun_or_verb
    FROM covered
    INNER JOIN tops ON covered.node = tops.word
    INNER JOIN ranked ON covered.node = ranked.node
    GROUP BY covered.ordinal
),

-- The last noun phrase before a clause's verb phrase; in an inverted clause, the first.
subjects AS MATERIALIZED (
    SELECT
        CASE
            WHEN ranked.parent_tag = 'S' THEN arg_max(ranked.node, ranked.first_node)
            ELSE arg_min(ranked.node, ranked.first_node)
        END AS node
    FROM ranked
    INNER JOIN phrases ON ranked.parent = phrases.node
    WHERE
        ranked.tag = 'NP'
        AND (
            (ranked.parent_tag = 'S' AND ranked.last_node < phrases.verb_phrase_start)
            OR ranked.parent_tag IN ('SQ', 'SINV')
        )
    GROUP BY ranked.parent, ranked.parent_tag
),

-- What stands inside a noun phrase without heading it: a possessor, a conjunct, an apposition or a modifier.
attachments AS MATERIALIZED (
    SELECT
        ranked.node,
        ranked.parent,
        CASE
            WHEN ends.tag IN ('POS', 'PRP$', 'WP$') AND ranked.last_node < siblings.first_node THEN 'possessor'
            WHEN phrases.is_coordination AND (ranked.tag = 'NP' OR followers.tag IN ('CC', ',')) THEN 'conjunct'
            WHEN ranked.tag = 'NP' AND siblings.tag = 'NP' THEN 'apposition'
            WHEN ranked.last_node < siblings.first_node THEN 'modifier'
        END AS kind
    FROM ranked
    INNER JOIN phrases ON ranked.parent = phrases.node AND ranked.node <> phrases.head_child
    INNER JOIN tree AS siblings ON phrases.head_child = siblings.node
    INNER JOIN tree AS ends ON ranked.last_node = ends.node
    LEFT JOIN tree AS followers ON ranked.last_node + 1 = followers.node
    WHERE ranked.parent_tag IN ('NP', 'NML', 'NX')
),

-- Conjuncts and appositions take the role of the phrase that holds them.
bearers (ordinal, node) AS (
    SELECT
        heads.ordinal,
        tops.node
    FROM heads
    INNER JOIN tops ON heads.node = tops.word
    UNION ALL
    SELECT
        bearers.ordinal,
        tops.node
    FROM bearers
    INNER JOIN attachments ON bearers.node = attachments.node AND attachments.kind IN ('conjunct', 'apposition')
    INNER JOIN projections ON attachments.parent = projections.node
    INNER JOIN tops ON projections.word = tops.word
),

roles AS (
    SELECT
        bearers.ordinal,
        bool_or(subjects.node IS NOT NULL) AS is_subject,
        bool_or(attachments.kind = 'possessor') AS is_possessor
    FROM bearers
    LEFT JOIN subjects ON bearers.node = subjects.node
    LEFT JOIN attachments ON bearers.node = attachments.node
    GROUP BY bearers.ordinal
),

-- A span is a coordination if it is, or holds, a noun phrase that its head word heads and that joins nominals.
coordinations AS (
    SELECT
        heads.ordinal,
        bool_and(words.tag IN ('NNP', 'NNPS')) AS joins_only_names
    FROM heads
    INNER JOIN projections AS wholes ON heads.node = wholes.word
    INNER JOIN phrases ON wholes.node = phrases.node AND phrases.is_coordination
    INNER JOIN ranked AS parts ON phrases.node = parts.parent
    INNER JOIN covered ON heads.ordinal = covered.ordinal AND parts.first_node = covered.node
    INNER JOIN projections AS conjuncts ON parts.node = conjuncts.node
    INNER JOIN tree AS words ON conjuncts.word = words.node
    LEFT JOIN attachments ON parts.node = attachments.node
    WHERE
        parts.parent_tag = 'NP' AND regexp_matches(parts.tag, '^(NP|NN|PRP$)')
        AND (parts.node = phrases.head_child OR attachments.kind = 'conjunct')
    GROUP BY heads.ordinal
    HAVING count(*) > 1
),

headed AS MATERIALIZED (
    SELECT
        heads.ordinal,
        heads.node,
        heads.is_one_word,
        heads.has_noun_or_verb,
        spans.entity,
        words.tag,
        words.form,
        words.named_entity,
        words.lemma,
        words.parent IS NOT NULL AS is_parsed,
        own_phrase.has_demonstrative AND NOT heads.is_one_word AS has_demonstrative,
        roles.is_subject,
        coalesce(roles.is_possessor, FALSE) OR words.tag IN ('PRP$', 'WP$') OR ends.tag = 'POS' AS is_possessive,
        attachments.kind AS attachment,
        anchors.word AS anchor,
        ranked.parent_tag = 'VP' AND holders.has_copula AS follows_copula
    FROM heads
    INNER JOIN staged_spans AS spans ON heads.ordinal = spans.ordinal
    INNER JOIN tree AS words ON heads.node = words.node
    INNER JOIN tree AS ends ON heads.last_node = ends.node
    INNER JOIN roles ON heads.ordinal = roles.ordinal
    INNER JOIN tops ON heads.node = tops.word
    INNER JOIN ranked ON tops.node = ranked.node
    LEFT JOIN phrases AS own_phrase ON words.parent = own_phrase.node
    LEFT JOIN phrases AS holders ON ranked.parent = holders.node
    LEFT JOIN attachments ON tops.node = attachments.node
    LEFT JOIN projections AS anchors ON attachments.parent = anchors.node
),

-- A chain's named entities say whether it is human, by majority. Its pronouns do not: animacy is to predict those.
humans AS (
    SELECT
        spans.document,
        spans.entity,
        avg(CASE WHEN named.referent_type = 'human' THEN 1 ELSE 0 END) FILTER (
            WHERE named.label IS NOT NULL AND starts_with(headed.tag, 'NN')
        ) >= 0.5 AS is_human
    FROM headed
    INNER JOIN staged_spans AS spans ON headed.ordinal = spans.ordinal
    LEFT JOIN entity_types AS named ON lower(headed.named_entity) = named.label
    GROUP BY spans.document, spans.entity
)

SELECT
    headed.ordinal,
    CASE
        WHEN humans.is_human THEN 'person'
        WHEN headed.named_entity IN ('PERSON', 'PER') THEN NULL
        WHEN headed.named_entity IN ('ORG', 'ORGANIZATION') THEN 'organization'
        WHEN headed.named_entity IN ('GPE', 'LOC', 'LOCATION') THEN 'place'
        ELSE headed.named_entity
    END AS entity_type,
    CASE
        WHEN coordinations.joins_only_names THEN 'name'
        WHEN NOT coordinations.joins_only_names THEN 'description'
        WHEN headed.tag IN ('PRP', 'PRP$') THEN 'pronoun'
        WHEN headed.tag IN ('DT', 'WDT', 'WP', 'WP$', 'EX') AND NOT headed.has_noun_or_verb THEN 'pronoun'
        WHEN headed.tag IN ('NNP', 'NNPS') THEN 'name'
        WHEN headed.tag = 'CD' AND headed.is_one_word AND regexp_full_match(headed.form, '[12][0-9]{3}') THEN 'name'
        WHEN headed.tag IS NOT NULL AND headed.has_demonstrative THEN 'demonstrative'
        WHEN headed.tag IS NOT NULL THEN 'description'
    END AS label,
    CASE
        WHEN headed.is_possessive THEN 'possessive'
        WHEN headed.is_subject THEN 'subject'
        WHEN headed.is_parsed AND headed.tag IS NOT NULL THEN 'object'
    END AS grammatical_role,
    CASE WHEN humans.is_human THEN 'human' WHEN NOT humans.is_human THEN 'other' END AS animacy,
    [
        CASE WHEN headed.tag IS NULL OR NOT headed.is_parsed THEN 'no_syntax' END,
        CASE WHEN regexp_matches(headed.tag, '^(VB|MD)') THEN 'clausal' END,
        CASE
            WHEN NOT regexp_matches(headed.tag, '^(NN|PRP|WP|WDT|EX|CD|DT|PDT|JJ|SYM|FW|ADD|VB|MD|\$)')
                THEN 'non_nominal'
        END,
        CASE
            WHEN headed.attachment = 'apposition' AND EXISTS (
                SELECT 1 FROM headed AS anchors
                WHERE anchors.node = headed.anchor AND anchors.entity = headed.entity
            ) THEN 'appositive'
        END,
        CASE WHEN headed.follows_copula THEN 'predicative' END,
        CASE WHEN known.person IN ('1', '2') THEN 'first_second_person' END,
        CASE WHEN headed.tag IN ('WDT', 'WP', 'WP$') THEN 'relative_pronoun' END,
        CASE WHEN headed.tag = 'EX' THEN 'expletive' END,
        CASE WHEN headed.attachment = 'modifier' AND NOT headed.is_possessive THEN 'modifier' END
    ] AS grounds,
    headed.lemma,
    CASE
        WHEN coordinations.ordinal IS NOT NULL THEN 'Plur'
        WHEN headed.tag IN ('NN', 'NNP') THEN 'Sing' WHEN headed.tag IN ('NNS', 'NNPS') THEN 'Plur' ELSE known.number
    END AS number,
    known.gender,
    known.person
FROM headed
INNER JOIN staged_spans AS spans ON headed.ordinal = spans.ordinal
INNER JOIN humans ON spans.document = humans.document AND spans.entity = humans.entity
LEFT JOIN coordinations ON headed.ordinal = coordinations.ordinal
LEFT JOIN pronoun_lemmas AS known
    ON starts_with(headed.tag, 'PRP') AND headed.form = known.lemma AND coordinations.ordinal IS NULL
