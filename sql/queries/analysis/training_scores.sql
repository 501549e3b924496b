-- What `refvar train` prints.
SELECT
    predictor,
    measure AS target,
    mean_over,
    mean AS jsd,
    sd,
    splits
FROM split_summary
WHERE run = $run AND measure IN ('longitudinal', 'parallel')
ORDER BY target, list_position(['mentions', 'categories', 'slots'], mean_over), jsd, predictor
