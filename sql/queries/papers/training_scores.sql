-- What `refvar train` prints.
SELECT
    predictor,
    measure AS target,
    mean_over,
    mean AS jsd,
    sd,
    splits,
    (
        SELECT runs.settings ->> 'split_by' FROM runs
        WHERE runs.run = $run
    ) AS split_by
FROM split_summary
WHERE run = $run AND measure IN ('longitudinal', 'parallel')
ORDER BY target, list_position(['mentions', 'categories', 'slots'], mean_over), jsd, predictor
