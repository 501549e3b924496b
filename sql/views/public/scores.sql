-- The leaderboards that `evaluate --save` stored. One row per saved run and predictor.
SELECT
    saved.run,
    saved.run_number,
    saved.against,
    runs.feature_set,
    runs.is_current,
    board.position,
    board.predictor,
    board.kind,
    board.jsd,
    board.low,
    board.high,
    board.cross_entropy,
    board.total_variation,
    board.rank_correlation,
    board.entropy_error,
    board.accuracy,
    board.squared_error,
    board.wording_match,
    board.people_jsd,
    board.jsd_against_half,
    board.n,
    board.samples,
    board.unacceptable,
    board.unverified,
    board.resampled,
    board.saw
FROM run_evaluations AS saved
INNER JOIN runs ON saved.run = runs.run
INNER JOIN run_leaderboards AS board ON saved.run = board.run
