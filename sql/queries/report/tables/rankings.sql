SELECT
    ranking,
    count(*) AS splits
FROM learner_rankings
WHERE run = $run AND trained_on = $source AND measure = 'longitudinal' AND mean_over = 'mentions'
GROUP BY ranking
ORDER BY splits DESC, ranking ASC
