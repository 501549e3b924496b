-- How each participant's answers compare with everyone else's. One row per experiment and participant; tallies
-- have none. With 10 or more answers, a participant is flagged if over a third are unacceptable, or if they
-- agree with the others less than two thirds as often as is usual in their slots.
WITH slot_shares AS (
    SELECT
        source,
        slot,
        form,
        n,
        cast(n - 1 AS DOUBLE) / (total - 1) AS agreement,
        sum(cast(n AS DOUBLE) * (n - 1) / total / (total - 1)) OVER (PARTITION BY source, slot) AS usual
    FROM parallel_distribution
    WHERE total > 1
),

summed AS (
    SELECT
        answers.source,
        answers.participant,
        cast(sum(answers.n) AS BIGINT) AS n,
        cast(sum(CASE WHEN answers.excluded = 'unacceptable' THEN answers.n ELSE 0 END) AS BIGINT) AS unacceptable,
        count(CASE WHEN slot_shares.n = 1 THEN 1 END) AS alone,
        avg(slot_shares.agreement) AS agreement,
        avg(slot_shares.usual) AS usual_agreement
    FROM responses AS answers
    LEFT JOIN slot_shares
        ON
            answers.source = slot_shares.source AND answers.slot = slot_shares.slot
            AND answers.form = slot_shares.form AND answers.excluded IS NULL
    WHERE answers.participant IS NOT NULL AND answers.n > 0
    GROUP BY answers.source, answers.participant
)

SELECT
    *,
    CASE
        WHEN n >= 10 AND 3 * unacceptable > n THEN 'often unacceptable'
        WHEN n >= 10 AND 3 * agreement < 2 * usual_agreement THEN 'disagrees with the others'
    END AS flag
FROM summed
