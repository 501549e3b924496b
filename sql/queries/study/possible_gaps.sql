-- The mentions of every entity that has enough of them, in the `prose` of a corpus. One row per mention.
-- `unfit` says why a name, a description and a pronoun would not all do there; if it is NULL, the mention can be a gap.
-- The lists of words are English. In other languages, and without trees, fewer rules apply.
WITH placed AS (
    SELECT
        *,
        count(*) FILTER (WHERE excluded IS NULL) OVER (PARTITION BY document, entity) AS chain_length
    FROM mentions
    WHERE source = $corpus AND start_char IS NOT NULL
),

-- A mention inside or across an earlier one of its entity shares that one's fate.
outermost AS (
    SELECT *
    FROM placed
    WHERE chain_length >= $min_gaps
    QUALIFY start_char >= coalesce(max(end_char) OVER (
        PARTITION BY document, entity, sentence
        ORDER BY start_char ASC, end_char DESC, mention ASC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ), 0)
),

neighbours AS (
    SELECT
        own.mention,
        bool_or(
            other.start_char <= own.start_char AND other.end_char >= own.end_char AND other.form = 'name'
            AND own.form = 'name' AND regexp_full_match(other.text, '((\p{Lu}\S*|the|of|for|and) ?)+')
        ) AS is_in_a_name,
        bool_or(
            other.start_char - own.end_char BETWEEN 0 AND 6 AND other.relation = 'conj'
        ) AS is_coordinated,
        bool_or(
            other.start_char - own.end_char BETWEEN 0 AND 3 AND other.relation = 'appos'
        ) AS has_appositive
    FROM outermost AS own
    INNER JOIN placed AS other
        ON own.document = other.document AND own.sentence = other.sentence AND own.entity <> other.entity
    GROUP BY own.mention
),

in_context AS (
    SELECT
        own.*,
        prose.is_prose,
        prose.opening,
        neighbours.is_in_a_name,
        neighbours.is_coordinated,
        neighbours.has_appositive,
        lower(own.text) AS wording,
        lower(left(prose.text, own.start_char)) AS text_before,
        lower(substring(prose.text, own.end_char + 1)) AS text_after,
        -- For corpora that mark no appositives: "Ines Duarte, MBE" and "Ines Duarte, a pilot".
        regexp_matches(substring(prose.text, own.end_char + 1), '^(,? (also )?\p{Lu}|, (an?|the) )')
        AND own.relation IS NULL AND own.form = 'name' AS is_before_apposition,
        own.start_char - lag(own.end_char) OVER in_sentence AS since_previous,
        lead(own.start_char) OVER in_sentence - own.end_char AS until_next,
        avg(starts_with(lower(own.text), 'the ')::INTEGER) OVER chain AS share_with_article,
        coalesce(avg((own.number = 'Plur')::INTEGER) FILTER (WHERE own.excluded IS NULL) OVER chain > 0.5, FALSE)
            AS is_plural
    FROM outermost AS own
    INNER JOIN prose ON own.document = prose.document AND own.sentence = prose.sentence
    LEFT JOIN neighbours ON own.mention = neighbours.mention
    WINDOW
        chain AS (PARTITION BY own.document, own.entity),
        in_sentence AS (PARTITION BY own.document, own.entity, own.sentence ORDER BY own.start_char)
)

SELECT
    document,
    entity,
    CASE
        WHEN referent_type IN ('human', 'organisation', 'place') THEN referent_type
        WHEN animacy = 'human' THEN 'human'
        ELSE 'other'
    END AS referent_type,
    referent_type AS annotated_type,
    chain_length,
    is_plural,
    excluded IS NULL AS is_kept,
    mention,
    sentence,
    opening,
    sentence - sentence_distance AS antecedent_sentence,
    start_char,
    end_char,
    text,
    form,
    lemma,
    grammatical_role,
    -- One person may be they.
    CASE
        WHEN wording IN ('they', 'them', 'their') THEN NOT is_plural AND animacy <> 'human'
        ELSE wording IN ('it', 'its') AND is_plural
    END AS has_other_number,
    CASE
        WHEN excluded IS NOT NULL THEN excluded
        WHEN NOT is_prose THEN 'not in prose'
        WHEN
            regexp_matches(relation, '^(root|dep|xcomp|ccomp|appos|parataxis|vocative|list|advcl|acl|csubj|conj)\b')
            OR regexp_matches(relation, '^(dislocated|reparandum|orphan|flat)|:(unmarked|npmod|tmod|desc)$')
            THEN 'not an argument'
        WHEN regexp_matches(text_before, '[(\[][^)\]]*$') OR regexp_matches(text, '^[(\[/]') THEN 'in brackets'
        WHEN
            regexp_matches(text_before, '\b(called|named|nicknamed|renamed|dubbed|titled|termed|name|term|word)\W*$')
            OR (grammatical_role = 'object' AND regexp_matches(text_before, '\b(as|became?|becomes?|becoming) \W?$'))
            OR regexp_matches(text_before, '\b(city|town|village|state|island|country|name|title) of $')
            OR (regexp_matches(text_before, '["''“‘]$') AND regexp_matches(text_after, '^[,.]?["''”’]'))
            OR (grammatical_role = 'possessive' AND regexp_matches(text_after, '^ (\w+ )?name (is|was) '))
            THEN 'a name or predicate'
        WHEN is_in_a_name THEN 'part of a name'
        WHEN
            regexp_matches(text_after, '^ ?[''’](ve|re|ll|d|m)\b')
            OR (grammatical_role <> 'possessive' AND regexp_matches(text_after, '^ ?[''’]s\b'))
            THEN 'before a contraction'
        WHEN
            regexp_matches(text_before, '[\pL\pN][-/–]?$') AND contains(text_before || text_after, ' ')
            OR regexp_matches(text_after, '^[-/–][\pL\pN]')
            THEN 'part of a word'
        WHEN
            has_appositive OR since_previous <= 3 OR until_next <= 3
            OR (until_next <= 5 AND regexp_matches(text_after, '^,? or '))
            OR (since_previous <= 5 AND ends_with(text_before, ' or '))
            OR regexp_matches(text_after, '^ ?\(|^,? (who|whom|whose|which)\b')
            OR (grammatical_role = 'subject' AND is_before_apposition)
            THEN 'beside its own name or description'
        WHEN
            regexp_matches(wording, 'sel(f|ves)$|^(each other|one another|hers|theirs|this|that|these|those|t?here)$')
            OR regexp_matches(text_after, '^ (own|all|both|each|\w+sel(f|ves))\b')
            -- The reflexives of other languages, by their lemmas in Universal Dependencies.
            OR (form = 'pronoun' AND regexp_full_match(lemma, 'se|seg|sig|sich|zich|sin|egen|svůj|swój|się|свой|себя'))
            THEN 'needs a pronoun'
        WHEN
            regexp_matches(text_before, '\b(the|an?|its|their|our|my|your|both|there (is|are|was|were)) \W?$')
            OR (relation = 'obj' AND regexp_matches(text_before, '\b(up|out|off|down|back) $'))
            OR (grammatical_role = 'object' AND regexp_matches(text_before, '[,:;] $'))
            OR (grammatical_role = 'subject' AND regexp_matches(text_after, '^\s*([.;:]|$)'))
            OR (
                grammatical_role = 'subject' AND regexp_matches(text_before, '\b(said|says|added|wrote) $')
                AND starts_with(text_after, ',')
            )
            OR (animacy <> 'human' AND (is_coordinated OR starts_with(text_after, ' rather than ')))
            THEN 'allows no pronoun'
        WHEN
            regexp_matches(wording, '^(all|any|some|no|each|every|many|most|several|such|other|another|more|both) ')
            OR (chain_position > 1 AND regexp_matches(wording, '^an? '))
            OR (grammatical_role = 'subject' AND (number = 'Plur') <> is_plural)
            OR (form <> 'pronoun' AND number = 'Plur' AND NOT is_plural)
            THEN 'not the whole topic'
        WHEN regexp_matches(wording, '^an? ') THEN 'introduces the topic'
        -- As in "prisoner of war", of a topic that otherwise takes an article.
        WHEN form = 'description' AND regexp_full_match(text, '\p{Ll}+') AND share_with_article > 0.3 THEN 'an idiom'
        -- A pull quote prints the answer.
        WHEN
            len(text_before) >= 20
            AND count(*) OVER (PARTITION BY document, entity, right(text_before, 20), wording) > 1
            THEN 'repeated'
        WHEN len(string_split(text, ' ')) > 8 THEN 'hides too much'
    END AS unfit
FROM in_context
