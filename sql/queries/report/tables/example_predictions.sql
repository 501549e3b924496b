SELECT
    ours.predictor,
    replace(ours.measure, 'example_', '') AS form,
    theirs.printed,
    ours.mean,
    ours.sd
FROM split_summary AS ours
INNER JOIN printed_figures AS theirs
    ON
        ours.run = theirs.run
        AND theirs.key = concat_ws('/', ours.trained_on, ours.predictor, ours.measure, ours.mean_over)
WHERE ours.run = $run AND starts_with(ours.measure, 'example_')
ORDER BY theirs.position
