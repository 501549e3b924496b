"""Warns of what would make a leaderboard's ranking mislead."""

import logging

import pandas as pd

from refvar.analysis.scoring.references import FLOOR

log = logging.getLogger("refvar")

# GPT-4's 19.6 answers a slot and another system's 20 are alike; 15 and 20 are not.
UNLIKE_SIZES = 1.25
# From here on, sampling adds less to JSD than the baselines differ by.
ENOUGH_SAMPLES = 10
UNACCEPTABLE_BEYOND_PEOPLES = 0.05
MANY_UNVERIFIED = 0.25


def _warn_of_sizes(systems: pd.DataFrame) -> None:
    sampled = systems.dropna(subset="samples")
    if sampled.empty:
        return
    fewest, most = sampled["samples"].min(), sampled["samples"].max()
    if len(sampled) < len(systems) or most > UNLIKE_SIZES * fewest or fewest < ENOUGH_SAMPLES:
        sizes = ", ".join(f"{row.predictor} {row.samples:.3g}" for row in sampled.itertuples())
        log.warning(
            "JSD is higher with fewer samples, so it cannot rank these against other sizes, or against probabilities. "
            "Samples a slot: %s. Compare squared_error, which needs two samples, or each jsd with its people_jsd.",
            sizes,
        )


def warn_of_unfair_rankings(leaderboard: pd.DataFrame, peoples_unacceptable: float) -> None:
    systems = leaderboard[leaderboard["kind"] == "system"]
    _warn_of_sizes(systems)
    usual = 0 if pd.isna(peoples_unacceptable) else peoples_unacceptable
    for row in systems[systems["unacceptable"] > usual + UNACCEPTABLE_BEYOND_PEOPLES].itertuples():
        log.warning(
            "%s: %.0f%% of its answers are unacceptable%s. Its scores are of the rest, and so flatter it.",
            row.predictor,
            100 * row.unacceptable,
            "" if pd.isna(peoples_unacceptable) else f", against {usual:.0%} of the target's",
        )
    for row in systems[systems["unverified"] > MANY_UNVERIFIED].itertuples():
        log.warning(
            "%s: %.0f%% of its strings are unverified. They count as descriptions or names, but may refer to anything.",
            *(row.predictor, 100 * row.unverified),
        )
    for floor in leaderboard["jsd"][
        (leaderboard["kind"] == "reference") & (leaderboard["predictor"] == FLOOR)
    ]:
        for row in systems[systems["jsd"] < floor].itertuples():
            log.warning(
                "%s scores %.4f, below the %.4f that even the true distribution would. Has it seen the target?",
                *(row.predictor, row.jsd, floor),
            )
