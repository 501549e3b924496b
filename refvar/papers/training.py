"""The 2022 evaluation: train on a random half, and score against the distributions of the other half."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed

from refvar.compare.common_ground import SharedFeatures
from refvar.compare.counts import Counts, category_counts, codes_of, slot_counts
from refvar.db.connection import Store
from refvar.db.results import Results
from refvar.db.sources import kind_of
from refvar.errors import RefvarError, check_at_least, check_choice
from refvar.features.units import ByUnit, Unit, counts_by_each_unit, with_unit_id
from refvar.maths.clusters import pooled
from refvar.maths.divergence import Floats, Integers, jsd, normalised, smoothed
from refvar.maths.sampling import half_of_counts, half_of_groups, members_left_out
from refvar.papers.learners import LEARNERS, PAPER_LEARNERS, TRAINING_MODES, fit_predict
from refvar.progress import tracked
from refvar.resources import sql_text

# On a small corpus CatBoost's default encoding changes the result and costs little, so `auto` keeps it.
SMALL_TRAINING_HALF = 1000
MAX_ROW_LEVEL_MENTIONS = 5_000_000
MAX_WORKERS = 4


@dataclass(frozen=True)
class Settings:
    splits: int = 20
    seed: int = 0
    training: str = "auto"
    # None keeps together whatever the source has: its documents, or else its slots or speakers.
    split_by: str | None = None

    def __post_init__(self) -> None:
        check_at_least("The number of splits", self.splits, 1)
        check_at_least("The seed", self.seed, 0)
        check_choice("training mode", self.training, ("auto", *TRAINING_MODES))
        if self.split_by is not None:
            check_choice("unit to split by", self.split_by, ("mention", "document"))


@dataclass(frozen=True)
class Split:
    training: Integers
    # The experiment's slots in the test half.
    test_slots: np.ndarray


class Evaluation:
    """One source, and optionally an experiment on it whose answers give the parallel distributions."""

    def __init__(self, store: Store, source: str, experiment: str | None, settings: Settings) -> None:
        self.source, self.settings = source, settings
        self.counts = category_counts(store, source)
        self.codes = np.column_stack(
            [codes_of(v) for _, v in self.counts.keys.drop(columns="category").items()]
        )
        if self.counts.n.sum() < 2:
            raise RefvarError(f"{source} has one kept mention, which cannot be split in two.")
        if settings.training in ("rows", "literal") and self.counts.n.sum() > MAX_ROW_LEVEL_MENTIONS:
            raise RefvarError(
                f"Row-level training takes up to {MAX_ROW_LEVEL_MENTIONS:,} mentions. Use counts."
            )
        self._read_slots(store, experiment)
        self.unit: Unit | None = None
        if found := self._counts_by_unit(store):
            self.unit, self._by_unit, ids = found
            query = with_unit_id(sql_text("papers/slot_groups"), self.unit)
            units = dict(store.rows(query, {"source": source, "experiment": experiment}))
            self._slot_units = ids.get_indexer(pd.Index(self.slots.keys["slot"].map(units)))

    def _counts_by_unit(self, store: Store) -> ByUnit | None:
        """What a split must keep together. The answers to one slot are never divided."""
        kinds = {None: (), "document": ("documents",), "mention": ("slots",)}[self.settings.split_by]
        found = next(
            (one for one in counts_by_each_unit(store, self.source, *kinds) if len(one.ids) > 1), None
        )
        if not found and (self.settings.split_by == "document" or kind_of(store, self.source) != "corpus"):
            raise RefvarError(
                f"{self.source} cannot be split by {self.settings.split_by or 'slot'}: that needs at least two. "
                "The bundled corpus tallies have no documents; `refvar init --data` loads them."
            )
        return found

    def _read_slots(self, store: Store, experiment: str | None) -> None:
        """The slots meet the source's categories in those of the features that both have."""
        self.notices: list[str] = []
        categories = self.counts.keys["category"]
        self.slots = Counts(
            pd.DataFrame(columns=["slot", "category", "original_form"]), self.counts.forms, self.counts.n[:0]
        )
        if experiment is not None:
            shared = SharedFeatures(store, self.source, experiment)
            categories = shared.coarser(self.source, categories)
            self.slots = shared.slots_in(
                slot_counts(store, experiment, shared.features), experiment, self.source, categories
            )
            self.notices = shared.notices
        self._shared_category, names = pd.factorize(categories)
        self.slot_category = names.get_indexer(pd.Index(self.slots.keys["category"]))

    def _in_shared_categories(self, values: Integers | Floats) -> np.ndarray:
        return pooled(values, self._shared_category, self._shared_category.max() + 1)

    def split(self, random: np.random.Generator) -> Split:
        if self.unit:
            chosen = half_of_groups(self._by_unit.units, random)
            is_in_training = (self._slot_units >= 0) & chosen[self._slot_units]
            return Split(self._by_unit.weighted(chosen).astype(np.int64), ~is_in_training)
        training = half_of_counts(self.counts.n, random)
        n, drawn = map(self._in_shared_categories, (self.counts.n, training))
        form = pd.Index(self.counts.forms).get_indexer(pd.Index(self.slots.keys["original_form"]))
        cells = np.where(form < 0, -1, self.slot_category * n.shape[1] + form)
        return Split(training, members_left_out(cells, n, drawn, random))

    def recorded(self) -> dict[str, Any]:
        """The settings, with the choices that were left to refvar."""
        chosen = {"split_by": self.unit.name.removesuffix("s") if self.unit else "mention"}
        return asdict(self.settings) | chosen | {"catboost": self.mode("catboost"), "left_out": self.notices}

    def mode(self, learner: str) -> str:
        if self.settings.training != "auto":
            return self.settings.training
        return (
            "literal"
            if learner == "catboost" and self.counts.n.sum() <= 2 * SMALL_TRAINING_HALF
            else "counts"
        )

    def scores(
        self, split: Split, predictions: dict[str, Floats], random: np.random.Generator
    ) -> Iterator[tuple[str, str, str, float]]:
        """Rows of (predictor, measure, mean_over, value)."""
        test = self.counts.n - split.training
        sizes = test.sum(axis=1)
        seen = sizes > 0

        def means(predictor: str, measure: str, values: Floats, weights: Integers) -> Iterator[tuple]:
            yield predictor, measure, "categories", values.mean()
            yield predictor, measure, "mentions", np.average(values, weights=weights)

        def frequencies(counts: Integers) -> Floats:
            return smoothed(np.where(counts.any(axis=1, keepdims=True), counts, counts.sum(axis=0)))

        predictors = predictions | {"frequency": frequencies(split.training), "uniform": np.ones(test.shape)}
        for name, p in predictors.items():
            yield from means(name, "longitudinal", jsd(p[seen], smoothed(test[seen])), sizes[seen])
        truth = normalised(self.counts.n[seen])
        floor = jsd(truth, smoothed(random.multinomial(sizes[seen], truth)))
        yield from means("sampling_floor", "longitudinal", floor, sizes[seen])
        for first, second in [*combinations(PAPER_LEARNERS, 2), ("random_forest", "random_forest_wide")]:
            apart = jsd(predictions[first][seen], predictions[second][seen])
            yield from means(first, f"from_{second}", apart, sizes[seen])
        yield "test_half", "category_count", "none", seen.sum()

        if split.test_slots.any():
            answers, category = self.slots.n[split.test_slots], self.slot_category[split.test_slots]
            used, slots = np.unique(category, return_counts=True)
            by_category = smoothed(pooled(answers, category, len(test))[used])
            for name, own in (predictors | {"test_half": frequencies(test)}).items():
                p = self._in_shared_categories(normalised(own) * self.counts.totals[:, None])
                yield name, "parallel", "slots", jsd(p[category], smoothed(answers)).mean()
                yield from means(name, "parallel", jsd(p[used], by_category), slots)


def _fit_all(evaluation: Evaluation, splits: list[Split], seeds: list[int]) -> list[dict[str, Floats]]:
    """For each split, every learner's predictions."""
    # CatBoost can take twenty times as long as the others, so no core should be left waiting for its last fit.
    longest_first = sorted(LEARNERS, key=lambda learner: learner != "catboost")
    jobs = {
        (learner, number): delayed(fit_predict)(
            learner, evaluation.codes, split.training, seeds[number], evaluation.mode(learner)
        )
        for learner in longest_first
        for number, split in enumerate(splits)
    }
    workers = min(cpu_count(), MAX_WORKERS, len(splits))
    finished = Parallel(workers, return_as="generator", batch_size=1)(jobs.values())
    fitted = dict(zip(jobs, tracked(finished, f"Training on {evaluation.source}", len(jobs)), strict=True))
    return [{learner: fitted[learner, number] for learner in LEARNERS} for number in range(len(splits))]


def evaluate_learners(evaluation: Evaluation, example: str | None = None) -> Results:
    """Rows for split_results. With `example`, also each learner's distribution for that category."""
    settings = evaluation.settings
    randoms = [np.random.default_rng([settings.seed, number]) for number in range(settings.splits)]
    splits = [evaluation.split(random) for random in randoms]
    fitted = _fit_all(evaluation, splits, [int(random.integers(2**31)) for random in randoms])

    rows: list[dict[str, Any]] = []
    for number, (split, random, predictions) in enumerate(zip(splits, randoms, fitted, strict=True), 1):
        scores = list(evaluation.scores(split, predictions, random))
        for row in np.flatnonzero(evaluation.counts.keys["category"] == example):
            scores += [
                (learner, f"example_{form}", "none", p)
                for learner in PAPER_LEARNERS
                for form, p in zip(evaluation.counts.forms, predictions[learner][row], strict=True)
            ]
        columns = ("trained_on", "split", "predictor", "measure", "mean_over", "value")
        rows += [dict(zip(columns, (evaluation.source, number, *score), strict=True)) for score in scores]
    return {"split_results": rows}
