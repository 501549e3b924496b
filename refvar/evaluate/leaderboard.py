"""The tables that `refvar evaluate` shows."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from refvar.db.connection import Store
from refvar.errors import RefvarError, check_at_least
from refvar.evaluate.baselines import AGAINST_PEOPLE, FLOOR, References, baselines, lookups
from refvar.evaluate.classifiers import Learning
from refvar.evaluate.predictors import needs_mentions, opened_predictors, score_predictors
from refvar.evaluate.target import Scored, Target
from refvar.maths.divergence import Floats, normalised, normalised_entropy
from refvar.maths.intervals import Interval, holm, mean_interval, sign_flip_p_value
from refvar.maths.scores import HIGHER_IS_BETTER, MEASURE_RANGES, MEASURES, WORDING_MATCH
from refvar.resources import sql_text

log = logging.getLogger("refvar")

# GPT-4's 19.6 answers a slot and another system's 20 are alike; 15 and 20 are not.
UNLIKE_SIZES = 1.25
# From here on, sampling adds less to JSD than the baselines differ by.
ENOUGH_SAMPLES = 10
UNACCEPTABLE_BEYOND_PEOPLES = 0.05
MANY_UNVERIFIED = 0.25

TABLES = ("leaderboard", "tests", "breakdown", "worst", "slots")
RESAMPLES = 10_000
FEW_DOCUMENTS = 10
SIGNIFICANCE = 0.05
CONTEXT_CHARACTERS = 70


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


class Scoring:
    def __init__(
        self,
        store: Store,
        given: list[tuple[str, Any]],
        against: str,
        *,
        by_mention: bool,
        partial: bool,
        resamples: int,
        seed: int,
        learning: Learning | None = None,
        encoding: str | None = None,
    ) -> None:
        check_at_least("The number of resamples", resamples, 100)
        self.resamples, self.seed, self.is_partial = resamples, seed, partial
        predictors = opened_predictors(store, given, encoding)
        self.target = target = Target(
            store, against, by_mention=by_mention or any(map(needs_mentions, predictors.values()))
        )
        theirs = score_predictors(predictors, target, partial, learning or Learning())
        self.references = References(target, seed)
        ours = [
            replace(row, name=f"{row.name} (baseline)" if row.name in predictors else row.name, kind=kind)
            for kind, rows in (
                ("baseline", [*baselines(target), *lookups(target)]),
                ("reference", self.references.rows()),
            )
            for row in rows
        ]
        self.rows, self.user_names = theirs + ours, list(predictors)
        if partial and theirs:
            missing = np.isnan(np.sum([row.jsd for row in theirs], axis=0))
            if missing.all():
                raise RefvarError(f"The predictors have no {target.unit} in common.")
            self.rows = [
                replace(row, scores=np.where(missing[:, None], np.nan, row.scores)) for row in self.rows
            ]
        if target.resampled in ("slots", "categories"):
            log.warning(
                "%s has no documents, so %s are resampled as if independent.", against, target.resampled
            )
        elif target.document.max() + 1 < FEW_DOCUMENTS:
            log.warning(
                "With only %d %s, the intervals are rough.", target.document.max() + 1, target.resampled
            )

    def systems(self) -> list[Scored]:
        return [row for row in self.rows if row.kind == "system"]

    def _random(self) -> np.random.Generator:
        # Every row starts from the seed, so that its numbers do not depend on the other rows.
        return np.random.default_rng(self.seed)

    def _by_document(self, values: Floats) -> tuple[Floats, Floats]:
        weight = np.where(np.isnan(values), 0, self.target.weight)
        sums, sizes = (np.bincount(self.target.document, w) for w in (weight * np.nan_to_num(values), weight))
        return sums[sizes > 0].astype(float), sizes[sizes > 0].astype(float)

    def _interval(self, values: Floats, lowest: float, highest: float = 1) -> Interval:
        found = mean_interval(*self._by_document(values), self.resamples, self._random())
        return Interval(*np.clip(found, lowest, highest))

    def values(self, row: Scored, measure: str) -> Floats:
        """Each unit's part in the measure's mean. All NaN if the measure is undefined for most of the row's units."""
        if measure == WORDING_MATCH:
            return np.where(
                np.isnan(row.jsd), np.nan, np.nan if row.wording_match is None else row.wording_match
            )
        values = self.target.contributions(row) if measure == "jsd" else row.of(measure)
        is_defined = (
            2 * self.target.weight[~np.isnan(values)].sum() > self.target.weight[~np.isnan(row.jsd)].sum()
        )
        return values if is_defined else np.full_like(values, np.nan)

    def mean(self, values: Floats | None, row: Scored) -> float:
        if values is None or not (known := ~np.isnan(values + row.jsd)).any():
            return np.nan
        return float(np.average(values[known], weights=self.target.weight[known]))

    def _line(self, row: Scored) -> dict[str, Any]:
        means = {measure: self.mean(self.values(row, measure), row) for measure in MEASURES[1:]}
        squared_error = means.pop("squared_error")
        return {
            "predictor": row.name,
            **dict(zip(("jsd", "low", "high"), self._interval(self.values(row, "jsd"), 0), strict=True)),
            **means,
            "n": int(self.target.weight[~np.isnan(row.jsd)].sum()),
            "resampled": self.target.resampled,
            "saw": row.saw,
            "kind": row.kind,
            "samples": self.mean(row.samples, row),
            "unacceptable": row.unacceptable,
            "squared_error": squared_error,
            WORDING_MATCH: self.mean(row.wording_match, row),
            "people_jsd": self.mean(self.references.with_as_many_answers(row), row),
            "jsd_against_half": self.mean(self.references.against_halves(row), row),
            "unverified": row.unverified,
        }

    @cached_property
    def _leaderboard(self) -> pd.DataFrame:
        table = pd.DataFrame([self._line(row) for row in self.rows if not np.isnan(row.jsd).all()])
        warn_of_unfair_rankings(table, self.references.unacceptable)
        ranked = table.assign(last=table["kind"] == "reference").sort_values(["last", "jsd", "predictor"])
        return ranked.drop(columns="last").reset_index(drop=True)

    def leaderboard(self) -> pd.DataFrame:
        """Systems and baselines from the lowest JSD, and then the reference rows."""
        return self._leaderboard

    def p_value(self, differences: Floats) -> float:
        return sign_flip_p_value(self._by_document(differences)[0], self.resamples, self._random())

    def tests(self, *, every_pair: bool = False) -> pd.DataFrame:
        """Every pair of real predictors that includes one of the user's, if the user gave any."""
        table = []
        for a, b in combinations((row for row in self.rows if row.p is not None), 2):
            differences = self.target.contributions(a) - self.target.contributions(b)
            size = int(self._by_document(differences)[1].sum())
            if size and (every_pair or a.name in self.user_names or not self.user_names):
                table.append(
                    (a.name, b.name, *self._interval(differences, -1), size, self.p_value(differences))
                )
        frame = pd.DataFrame(table, columns=["a", "b", "difference", "low", "high", "n", "p_value"])
        return frame.assign(p_holm=holm(frame["p_value"].to_numpy(float)))

    def compared_with_best(self, measures: Sequence[str]) -> pd.DataFrame:
        """For each measure and row: the mean, its interval, and whether it is the best or differs from the best."""
        # Its target is half the answers, so beside the others it would mislead.
        rows = [
            row for row in self.rows if not (row.kind == "reference" and row.name.startswith(AGAINST_PEOPLE))
        ]
        table = []
        for measure in measures:
            values = {row.name: self.values(row, measure) for row in rows}
            intervals = {
                name: self._interval(own, *MEASURE_RANGES[measure])
                for name, own in values.items()
                if not np.isnan(own).all()
            }
            ranked = [row.name for row in rows if row.p is not None and row.name in intervals]
            means = {name: round(intervals[name].value, 10) for name in ranked}
            best = (max if measure in HIGHER_IS_BETTER else min)(ranked, key=means.__getitem__, default=None)
            others = [
                name
                for name in ranked
                if name != best and not np.isnan(values[name] - values[str(best)]).all()
            ]
            p_values = holm(np.array([self.p_value(values[name] - values[str(best)]) for name in others]))
            differing = {
                name for name, p_value in zip(others, p_values, strict=True) if p_value < SIGNIFICANCE
            }
            for name in values:
                is_best = name in means and means[name] == means[str(best)]
                table.append((measure, name, *intervals.get(name, [np.nan] * 3), is_best, name in differing))
        return pd.DataFrame(
            table, columns=["measure", "predictor", "value", "low", "high", "is_best", "differs"]
        )

    def breakdown(self) -> pd.DataFrame:
        target, store = self.target, self.target.store
        unit = np.arange(len(target.keys))
        units = (
            target.keys[["category", "genre"]]
            .astype("string")
            .assign(unit=unit, entropy=normalised_entropy(target.distribution))
        )
        scores = pd.concat(
            pd.DataFrame({"predictor": row.name, "unit": unit, "weight": target.weight, "jsd": row.jsd})
            for row in self.rows
        ).dropna()
        with store.registered("scored_units", units), store.registered("unit_scores", scores):
            return store.frame(sql_text("evaluate/score_breakdown"), {"source": target.source})

    def _texts(self, keys: pd.DataFrame) -> pd.Series:
        if not self.target.is_experiment:
            query = "SELECT mention, left_context, text, right_context FROM examples WHERE source = ? AND mention IN ?"
            examples = self.target.store.frame(query, [self.target.source, ["", *keys["mention"].dropna()]])
            keys = (
                keys[["mention"]].astype("string").merge(examples.astype("string"), on="mention", how="left")
            )
        left, right = (keys[side].astype("string") for side in ("left_context", "right_context"))
        middle = "GAP" if self.target.is_experiment else keys["text"]
        return left.str[-CONTEXT_CHARACTERS:] + "[" + middle + "]" + right.str[:CONTEXT_CHARACTERS]

    def listed(self, row: Scored, units: np.ndarray) -> pd.DataFrame:
        keys, target = (
            self.target.keys.iloc[units].reset_index(drop=True),
            normalised(self.target.distribution[units]),
        )
        table = pd.DataFrame({"predictor": row.name}, keys.index)
        table = table.join(keys[["slot" if self.target.is_experiment else "mention", "document"]]).assign(
            jsd=row.jsd[units]
        )
        for column, form in enumerate(self.target.forms):
            assert row.p is not None
            table[f"predicted_{form}"], table[f"target_{form}"] = row.p[units, column], target[:, column]
        return table.assign(text=self._texts(keys), category=keys["category"])

    def slots(self, worst: int | None = None) -> pd.DataFrame:
        """The user's predictors, or else the baselines, unit by unit from the worst."""
        rows = [
            row
            for row in self.rows
            if row.p is not None and (row.name in self.user_names or not self.user_names)
        ]
        orders = (np.argsort(-row.jsd, kind="stable")[: (~np.isnan(row.jsd)).sum()][:worst] for row in rows)
        return pd.concat(map(self.listed, rows, orders), ignore_index=True)
