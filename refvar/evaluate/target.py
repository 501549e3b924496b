"""What predictions are scored against."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from refvar.compare.counts import Counts, as_counts, category_counts, codes_of, document_ids, slot_counts
from refvar.db.connection import Store
from refvar.db.sources import corpus_of, kind_of
from refvar.maths.divergence import Floats, Integers
from refvar.maths.scores import MEASURES, row_scores, target_influence
from refvar.resources import sql_text

log = logging.getLogger("refvar")

SHOWN = 5


@dataclass(frozen=True)
class Scored:
    """One predictor. `scores` has a row a unit, NaN where it has no prediction, and a column a measure."""

    name: str
    saw: str
    scores: Floats
    p: Floats | None = None
    # For each unit, the number of answers behind `p`. None for a predictor that gives probabilities.
    samples: Floats | None = None
    # The share of its answers that had no form, and so are not in `p`.
    unacceptable: float = np.nan
    # The share of its strings that are in `p` on trust: see `unverified_share`.
    unverified: float = np.nan
    # For each unit, the chance that a person wrote the same words.
    wording_match: Floats | None = None
    kind: str = "system"

    def of(self, measure: str) -> Floats:
        return self.scores[:, MEASURES.index(measure)]

    @property
    def jsd(self) -> Floats:
        return self.of("jsd")


class Target:
    """An experiment's slots against their answers, or a corpus's mentions against their categories."""

    def __init__(self, store: Store, source: str, *, by_mention: bool) -> None:
        self.store, self.source = store, source
        self.is_experiment = kind_of(store, source) != "corpus"
        self.corpus = corpus_of(store, source) if self.is_experiment else source
        self.categories = category_counts(store, source)
        self.forms, self.features = self.categories.forms, list(self.categories.keys.columns[1:])
        if self.is_experiment:
            slots = store.frame("SELECT * FROM slots WHERE source = ? ORDER BY slot", [source])
            self.observed = Counts(slots, self.forms, slot_counts(store, source).n)
            self.distribution, self.weight = self.observed.n, np.ones(len(slots))
        else:
            long = store.frame(
                sql_text("evaluate/corpus_units"), {"source": source, "by_mention": by_mention}
            )
            units = as_counts(store, long, source)
            described = self.categories.take(self.categories.rows_of("category", units.keys["category"]))
            self.observed = Counts(units.keys.assign(**described.keys), self.forms, units.n)
            self.distribution, self.weight = described.n, units.totals.astype(float)
        self.keys = self.observed.keys
        self.unit = "slots" if self.is_experiment else "mentions"
        ids, self.resampled = document_ids(self.keys, "slot" if self.is_experiment else "category")
        self.document: Integers = codes_of(ids)

    @cached_property
    def inputs(self) -> pd.DataFrame:
        """What a classifier may be given: a row a unit, without the form."""
        if self.is_experiment or self.keys["mention"].isna().any():
            return self.keys
        query = "SELECT * EXCLUDE (form, label, text) FROM mentions WHERE source = ? AND excluded IS NULL"
        return self.keys[["mention"]].merge(self.store.frame(query, [self.source]), on="mention", how="left")

    def scored(self, name: str, saw: str, p: Floats, samples: Floats | None = None) -> Scored:
        known = ~np.isnan(p).any(axis=1)
        scores = np.full((len(p), len(MEASURES)), np.nan)
        observed = None if self.is_experiment else self.observed.n[known].astype(float)
        sizes = None if samples is None else samples[known]
        scores[known] = row_scores(p[known], self.distribution[known].astype(float), observed, sizes)
        return Scored(name, saw, scores, p / p.sum(axis=1, keepdims=True), samples)

    def contributions(self, row: Scored) -> Floats:
        """Each unit's JSD, plus its effect on the mean through a target that is estimated from the same units."""
        if self.is_experiment or row.p is None:
            return row.jsd
        category = self.categories.rows_of("category", self.keys["category"])
        return row.jsd + target_influence(row.p, self.observed.n, category, ~np.isnan(row.jsd))


def some(values: Iterable[object]) -> str:
    listed = [str(value) for value in values]
    return ", ".join(listed[:SHOWN]) + (", ..." if len(listed) > SHOWN else "")


def missing_keys_problem(name: str, keys: pd.Series, is_missing: np.ndarray, partial: bool) -> list[str]:
    """No predictor may skip a unit, unless `partial` has them all skip it."""
    if not is_missing.any():
        return []
    missing = keys[is_missing].unique()
    message = f"{name}: predictions missing for {len(missing)} keys: {some(missing)}."
    if not partial or is_missing.all():
        return [f"{message} --partial scores every predictor on the rest."]
    log.warning(message)
    return []


def rows_or_nan(p: Floats | Integers, rows: Integers) -> Floats:
    return np.where(rows[:, None] < 0, np.nan, p[rows])


def score_samples(name: str, saw: str, counts: Floats, unacceptable: Floats, target: Target) -> Scored:
    """A unit whose every answer is unacceptable counts as the worst single answer there, so that it costs.

    `counts` is NaN for a unit that is not scored. Its `unacceptable` answers still count in their share.
    """
    samples = counts.sum(axis=1)
    if lost := (samples == 0).sum():
        log.warning(
            "%s has no acceptable answer for %d %s, and gets the worst score there.", name, lost, target.unit
        )
    worst = np.eye(counts.shape[1])[target.distribution.argmin(axis=1)]
    # Unacceptable answers must not take a unit out of squared_error. With one form, the size changes nothing.
    sizes = np.where(samples + unacceptable > 1, np.maximum(samples, 2), samples)
    scored = target.scored(name, saw, np.where(samples[:, None] == 0, worst, counts), sizes)
    if single := (samples + unacceptable == 1).sum():
        # A mean over the other units alone would reward a system for giving one sample where it is hard.
        scored.scores[:, MEASURES.index("squared_error")] = np.nan
        if single < np.isfinite(samples).sum():
            log.warning("%s has one sample for %d %s, and so no squared_error.", name, single, target.unit)
    return replace(
        scored, samples=samples, unacceptable=unacceptable.sum() / (unacceptable.sum() + np.nansum(samples))
    )
