-- How often parallel and longitudinal evaluation rank the learners alike. One row per run, training source and
-- kind of mean in the parallel evaluation. The longitudinal mean is over categories if that is, else mentions.
-- The claim 'holds' if they agree in 90% of splits, and 'holds in part' above a third, which is twice chance.
WITH agreed AS (
    SELECT
        people.run,
        people.trained_on,
        people.mean_over,
        count(*) AS splits,
        count(CASE WHEN people.ranking = corpus.ranking THEN 1 END) AS same_ranking,
        count(
            CASE WHEN split_part(people.ranking, ' < ', 1) = split_part(corpus.ranking, ' < ', 1) THEN 1 END
        ) AS same_winner
    FROM learner_rankings AS people
    INNER JOIN learner_rankings AS corpus
        ON
            people.run = corpus.run
            AND people.trained_on = corpus.trained_on
            AND people.split = corpus.split
            AND corpus.mean_over = replace(people.mean_over, 'slots', 'mentions')
    WHERE people.measure = 'parallel' AND corpus.measure = 'longitudinal'
    GROUP BY people.run, people.trained_on, people.mean_over
)

SELECT
    *,
    CASE
        WHEN 10 * same_ranking >= 9 * splits THEN 'holds'
        WHEN 3 * same_ranking > splits THEN 'holds in part'
        ELSE 'does not hold'
    END AS verdict
FROM agreed
