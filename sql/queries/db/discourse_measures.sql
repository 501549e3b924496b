-- Measures that look across a document's mentions. One row per mention of flagged_mentions.sql.
-- Links are the mentions that can be antecedents. $has_rivals is whether all referents are marked, and not one topic.
WITH annotated AS MATERIALIZED (
    SELECT
        flagged.*,
        staged.animacy,
        staged.extra['speaker'] AS speaker,
        CASE
            WHEN regexp_full_match(staged.extra['clause'], '[0-9]{1,9}') THEN cast(staged.extra['clause'] AS INTEGER)
        END AS written_clause,
        lower(regexp_replace(trim(staged.text), ' ?[''’]s?$', '')) AS wording,
        staged.extra['entity_gender'] IS NOT NULL AS is_gender_given,
        coalesce(staged.extra['entity_gender'], staged.extra['gender']) AS any_gender,
        CASE
            WHEN lower(any_gender) IN ('m', 'masc', 'masculine', 'male', 'man') THEN 'Masc'
            WHEN lower(any_gender) IN ('f', 'fem', 'feminine', 'female', 'woman') THEN 'Fem'
            WHEN lower(any_gender) IN ('n', 'neut', 'neuter') THEN 'Neut'
            WHEN NOT contains(any_gender, ',') THEN any_gender
        END AS written_gender,
        CASE
            WHEN regexp_matches(lower(staged.extra['number']), '^(sing|sg)') THEN 'Sing'
            WHEN regexp_matches(lower(staged.extra['number']), '^(pl|ptan)') THEN 'Plur'
        END AS written_number
    FROM flagged_mentions AS flagged
    INNER JOIN staged_mentions AS staged ON flagged.ordinal = staged.ordinal
),

-- In a table, a column gender that goes with the speaker is the speaker's.
genders_of_speakers AS (
    SELECT count(DISTINCT written_gender) AS genders
    FROM annotated
    WHERE $is_table AND speaker IS NOT NULL
    GROUP BY speaker
),

-- Clause numbers that start again in each sentence give no distance.
last_clauses AS (
    SELECT
        document,
        max(written_clause) <= lag(max(written_clause)) OVER (PARTITION BY document ORDER BY min(place)) AS restarts
    FROM annotated
    GROUP BY document, paragraph, sentence
),

restarting AS (
    SELECT document
    FROM last_clauses
    GROUP BY document
    HAVING avg(cast(restarts AS INTEGER)) > 0.3
),

referents AS MATERIALIZED (
    SELECT
        annotated.document,
        annotated.entity,
        histogram(coalesce(
            CASE
                WHEN
                    annotated.is_gender_given
                    OR (SELECT coalesce(max(own.genders), 2) FROM genders_of_speakers AS own) > 1
                    THEN annotated.written_gender
            END,
            pronouns.gender
        )) AS genders,
        list_filter(
            map_entries(genders), LAMBDA one: 2 * one.value > list_sum(map_values(genders)) -- noqa: RF01, RF02
        )[1]['key'] AS gender,
        avg(cast(coalesce(annotated.written_number, pronouns.number) = 'Plur' AS INTEGER)) > 0.5 AS is_plural,
        avg(cast(nullif(annotated.animacy, 'unknown') = 'human' AS INTEGER)) >= 0.5 AS is_human
    FROM annotated
    LEFT JOIN pronoun_lemmas AS pronouns
        ON
            pronouns.lemma = CASE WHEN annotated.form = 'pronoun' THEN annotated.wording END
            AND pronouns.needs_feature = ''
    WHERE annotated.entity IS NOT NULL
    GROUP BY annotated.document, annotated.entity
),

-- Each referent of a sentence, from where it is first mentioned there. Past 200, the "sentence" is a whole text.
present AS (
    SELECT
        document,
        sentence,
        entity,
        min(place) AS place
    FROM annotated
    WHERE $has_rivals AND competes AND entity IS NOT NULL AND sentence IS NOT NULL
    GROUP BY document, sentence, entity
    QUALIFY count(*) OVER (PARTITION BY document, sentence) <= 200
),

rivals AS MATERIALIZED (
    SELECT
        referents.* EXCLUDE (genders), -- noqa: RF02
        present.sentence + steps.step AS sentence,
        min(present.place) AS place,
        bool_or(steps.step = 0) AS is_in_sentence
    FROM present
    INNER JOIN referents ON present.document = referents.document AND present.entity = referents.entity
    CROSS JOIN (VALUES (0), (1)) AS steps (step)
    GROUP BY ALL
),

-- Materialised, or the engine would first pair every mention with every rival.
targets AS MATERIALIZED (
    SELECT
        own.* REPLACE (annotated.place AS place),
        annotated.ordinal
    FROM annotated
    INNER JOIN rivals AS own
        ON annotated.document = own.document AND annotated.sentence = own.sentence AND annotated.entity = own.entity
    WHERE
        annotated.excluded IS NULL AND own.is_in_sentence
        AND (own.gender IS NOT NULL OR own.is_plural IS NOT NULL OR own.is_human IS NOT NULL)
),

-- What is unknown may match. Plurals share a pronoun; singulars do if their gender, or else their animacy, is the same.
competition AS (
    SELECT
        own.ordinal,
        count(*) FILTER (
            WHERE rivals.entity <> own.entity AND rivals.place < own.place
            AND coalesce(rivals.is_plural = own.is_plural, TRUE)
            AND (
                coalesce(own.is_plural OR rivals.is_plural, FALSE)
                OR coalesce(rivals.gender = own.gender, rivals.is_human = own.is_human, TRUE)
            )
        ) AS matching_competitors
    FROM targets AS own
    INNER JOIN rivals ON own.document = rivals.document AND own.sentence = rivals.sentence
    GROUP BY own.ordinal
),

in_chains AS (
    SELECT
        *,
        CASE
            WHEN document NOT IN (SELECT restarting.document FROM restarting) THEN written_clause
        END AS clause_number,
        form IN ('name', 'description') AS is_lexical,
        last_value(
            CASE WHEN is_link = 1 THEN struct_pack(place := place, clause := written_clause) END IGNORE NULLS
        ) OVER earlier AS antecedent,
        last_value(CASE WHEN is_link = 1 AND form IN ('name', 'description') THEN wording END IGNORE NULLS) OVER earlier
            AS last_wording
    FROM annotated
    WINDOW earlier AS (PARTITION BY document, entity ORDER BY place ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
)

SELECT
    own.ordinal,
    own.place AS position,
    CASE WHEN referents.entity IS NOT NULL THEN own.antecedent['place'] END AS antecedent_position,
    CASE
        WHEN referents.entity IS NOT NULL THEN abs(own.clause_number - own.antecedent['clause'])
    END AS clause_distance,
    CASE
        WHEN referents.entity IS NOT NULL AND own.clause_number IS NOT NULL THEN coalesce(sum(own.is_link) OVER (
            PARTITION BY own.document, own.entity
            ORDER BY cast(own.clause_number AS BIGINT) RANGE BETWEEN 1 FOLLOWING AND 10 FOLLOWING
        ), 0)
    END AS persistence,
    competition.matching_competitors,
    nullif(last_value(
        CASE WHEN own.is_link = 1 AND own.grammatical_role <> 'unknown' THEN own.form END IGNORE NULLS
    ) OVER (
        PARTITION BY own.document, own.speaker, own.grammatical_role
        ORDER BY own.place ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ), 'unknown') AS prime_form,
    CASE
        WHEN referents.entity IS NOT NULL AND own.is_lexical THEN nullif(own.wording, '') = own.last_wording
    END AS repeats_wording,
    referents.gender AS entity_gender
FROM in_chains AS own
LEFT JOIN referents ON own.document = referents.document AND own.entity = referents.entity
LEFT JOIN competition ON own.ordinal = competition.ordinal
