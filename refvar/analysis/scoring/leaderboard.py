"""The tables that `refvar evaluate` shows."""

import logging
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from refvar.analysis.scoring.baselines import baselines
from refvar.analysis.scoring.predictors import named_predictors, needs_mentions, score_predictors
from refvar.analysis.scoring.target import Scored, Target
from refvar.errors import RefvarError, check_at_least
from refvar.maths.divergence import Floats, normalised, normalised_entropy
from refvar.maths.intervals import Interval, mean_interval
from refvar.maths.paired import holm, sign_flip_p_value
from refvar.maths.scores import MEASURES
from refvar.resources import sql_text
from refvar.store.connection import Store

log = logging.getLogger("refvar")

TABLES = ("leaderboard", "tests", "breakdown", "worst", "slots")
RESAMPLES = 10_000
FEW_DOCUMENTS = 10
CONTEXT_CHARACTERS = 70


class Scoring:
    def __init__(
        self,
        store: Store,
        given: list[Any],
        against: str,
        *,
        by_mention: bool,
        partial: bool,
        resamples: int,
        seed: int,
    ) -> None:
        check_at_least("The number of resamples", resamples, 100)
        self.resamples, self.seed = resamples, seed
        predictors = named_predictors(store, given)
        self.target = target = Target(
            store, against, by_mention=by_mention or any(map(needs_mentions, predictors.values()))
        )
        theirs = score_predictors(predictors, target, partial)
        ours = [
            replace(row, name=f"{row.name} (baseline)") if row.name in predictors else row
            for row in baselines(target, self._random())
        ]
        self.rows, self.user_names = theirs + ours, list(predictors)
        if partial and theirs:
            missing = np.isnan(np.sum([row.jsd for row in theirs], axis=0))
            if missing.all():
                raise RefvarError(f"The predictors have no {target.unit} in common.")
            self.rows = [
                replace(row, scores=np.where(missing[:, None], np.nan, row.scores)) for row in self.rows
            ]
        if target.resampled != "documents":
            log.warning(
                "%s has no documents, so %s are resampled as if independent.", against, target.resampled
            )
        elif target.document.max() + 1 < FEW_DOCUMENTS:
            log.warning("With only %d documents, the intervals are rough.", target.document.max() + 1)

    def _random(self) -> np.random.Generator:
        # Every row starts from the seed, so that its numbers do not depend on the other rows.
        return np.random.default_rng(self.seed)

    def _by_document(self, values: Floats) -> tuple[Floats, Floats]:
        weight = np.where(np.isnan(values), 0, self.target.weight)
        sums, sizes = (np.bincount(self.target.document, w) for w in (weight * np.nan_to_num(values), weight))
        return sums[sizes > 0].astype(float), sizes[sizes > 0].astype(float)

    def _interval(self, values: Floats, lowest: float) -> Interval:
        found = mean_interval(*self._by_document(values), self.resamples, self._random())
        return Interval(*np.clip(found, lowest, 1))

    def leaderboard(self) -> pd.DataFrame:
        table = []
        for row in self.rows:
            known = ~np.isnan(row.jsd)
            if known.any():
                means = np.average(row.scores[known], axis=0, weights=self.target.weight[known])
                table.append(
                    {"predictor": row.name}
                    | dict(
                        zip(
                            ("jsd", "low", "high"),
                            self._interval(self.target.contributions(row), 0),
                            strict=True,
                        )
                    )
                    | dict(zip(MEASURES[1:], means[1:], strict=True))
                    | {
                        "n": int(self.target.weight[known].sum()),
                        "resampled": self.target.resampled,
                        "saw": row.saw,
                    }
                )
        return pd.DataFrame(table).sort_values(["jsd", "predictor"], ignore_index=True)

    def tests(self, *, every_pair: bool = False) -> pd.DataFrame:
        """Every pair of real predictors that includes one of the user's, if the user gave any."""
        table = []
        for a, b in combinations((row for row in self.rows if row.p is not None), 2):
            differences = self.target.contributions(a) - self.target.contributions(b)
            sums, sizes = self._by_document(differences)
            if len(sums) and (every_pair or a.name in self.user_names or not self.user_names):
                p_value = sign_flip_p_value(sums, self.resamples, self._random())
                table.append((a.name, b.name, *self._interval(differences, -1), int(sizes.sum()), p_value))
        frame = pd.DataFrame(table, columns=["a", "b", "difference", "low", "high", "n", "p_value"])
        return frame.assign(p_holm=holm(frame["p_value"].to_numpy(float)))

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
            return store.frame(sql_text("analysis/score_breakdown"), {"source": target.source})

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

    def _listed(self, row: Scored, units: np.ndarray) -> pd.DataFrame:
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
        return pd.concat(map(self._listed, rows, orders), ignore_index=True)
