-- Up to three cases of an entity's pronoun, the subject first: the wordings that have its lemma, gender and number
-- anywhere in `pronoun_uses`. A lemma that is never a subject there, as a reflexive is not, is nobody's pronoun.
WITH own AS (
    SELECT
        uses.lemma,
        uses.gender,
        uses.number
    FROM pronoun_uses AS uses
    WHERE
        uses.document = $document AND uses.entity = $entity
        AND uses.lemma IN (
            SELECT subjects.lemma FROM pronoun_uses AS subjects
            WHERE subjects.is_subject
        )
    GROUP BY ALL
    ORDER BY count(*) DESC, uses.lemma ASC, uses.gender ASC, uses.number ASC
    LIMIT 1
)

SELECT uses.wording
FROM pronoun_uses AS uses
INNER JOIN own
    ON
        uses.lemma = own.lemma
        AND uses.gender IS NOT DISTINCT FROM own.gender AND uses.number IS NOT DISTINCT FROM own.number
GROUP BY uses.wording
ORDER BY count(*) FILTER (WHERE uses.is_subject) DESC, count(*) DESC, uses.wording ASC
LIMIT 3
