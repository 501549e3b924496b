"""The rows that every leaderboard has: simple predictors, and what people themselves score."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from refvar.compare.common_ground import SharedFeatures
from refvar.compare.counts import PSEUDO_COUNT, Counts, HeldOut, category_counts
from refvar.evaluate.answers import source_answers, unacceptable_by_unit, wording_match
from refvar.evaluate.target import Scored, Target
from refvar.maths.divergence import Floats, Integers, jsd, normalised, smoothed
from refvar.maths.sampling import drawn_from_rows, plausible_truths
from refvar.maths.scores import MEASURES, row_scores

REPEATS = 50
AGAINST_PEOPLE = "people against people"
FLOOR = "sampling floor"


def by_category(target: Target, source: str) -> tuple[str, Integers]:
    """What it saw, and the source's counts in each unit's category, or overall if it lacks the category."""
    shared = SharedFeatures(target.store, source, target.source)
    counts = category_counts(target.store, source, shared.features)
    rows = counts.rows_of("category", shared.coarser(target.source, target.keys["category"]))
    saw = f"the features and {source}"
    if shared.features_left_out:
        saw = f"the features but {', '.join(shared.features_left_out)}, and {source}"
    if (rows < 0).any():
        saw += f"; its overall shares for {target.weight[rows < 0].sum():.0f} {target.unit}"
    return saw, np.where(rows[:, None] < 0, counts.n.sum(axis=0), counts.n[rows])


def _held_out(target: Target) -> HeldOut:
    return HeldOut(target.store, target.observed, target.document)


def _corpus_baselines(target: Target) -> Iterator[Scored]:
    saw, n = by_category(target, str(target.corpus))
    p = smoothed(n)
    yield target.scored("corpus category", saw, p)
    original = pd.Index(target.forms).get_indexer(pd.Index(target.keys["original_form"]))
    if len(np.unique(target.document[original >= 0])) > 1:
        diffused = _held_out(target).diffused(p)
        yield target.scored(
            "held-out diffusion", f"{saw}; answers and original forms in other {target.resampled}", diffused
        )


def lookups(target: Target) -> Iterator[Scored]:
    """The papers' Cat E, and its like by the original form."""
    if target.is_experiment and target.document.max() > 0:
        others, counts = f"answers in other {target.resampled}", _held_out(target).counts
        yield target.scored(
            "held-out category", f"the features; {others}", counts("in_same_category") + PSEUDO_COUNT
        )
        if target.keys["original_form"].notna().any():
            yield target.scored(
                "held-out original form",
                f"the original form; {others}",
                counts("for_same_original") + PSEUDO_COUNT,
            )


def baselines(target: Target) -> Iterator[Scored]:
    n = target.observed.n
    yield target.scored("uniform", "nothing", np.ones(n.shape))
    if target.document.max() > 0:
        # A corpus without documents is resampled by category, which is too coarse to hold out.
        whole = target.resampled == "categories"
        others = np.tile(n.sum(axis=0), (len(n), 1)) if whole else _held_out(target).counts("in_any_slot")
        yield target.scored(
            "constant", "all the forms" if whole else f"forms in other {target.resampled}", smoothed(others)
        )
    if target.is_experiment and target.corpus:
        yield from _corpus_baselines(target)


class References:
    def __init__(self, target: Target, seed: int) -> None:
        self.target, self.seed = target, seed
        self.counts = target.observed if target.is_experiment else target.categories
        self.can_be_halved = self.counts.totals > 1
        self.has_people = target.is_experiment and self.can_be_halved.any()
        self.unacceptable = np.nan
        if target.is_experiment:
            self._answers = source_answers(target, target.source)
            flagged = unacceptable_by_unit(target, self._answers).sum()
            self.unacceptable = flagged / (flagged + self.counts.n.sum())

    def _halves(self, random: np.random.Generator) -> Iterator[tuple[Integers, Integers]]:
        n = self.counts.n[self.can_be_halved]
        for _ in range(REPEATS):
            half = drawn_from_rows(n, n.sum(axis=1) // 2, random)
            yield half, n - half

    def _people_against_people(self, random: np.random.Generator) -> Scored:
        scores, samples = np.full((len(self.counts.n), len(MEASURES)), np.nan), self.counts.totals // 2
        halves = (
            row_scores(half.astype(float), rest.astype(float), samples=half.sum(axis=1).astype(float))
            for half, rest in self._halves(random)
        )
        scores[self.can_be_halved] = sum(halves) / REPEATS
        saw = "half of the slot's answers; scored against the other half"
        return Scored(AGAINST_PEOPLE, saw, scores, samples=samples.astype(float))

    def _one_person(self) -> Scored:
        n = self.counts.n.astype(float)
        one = np.ones(len(n))
        by_form = (row_scores(np.tile(answer, (len(n), 1)), n, samples=one) for answer in np.eye(n.shape[1]))
        scores = np.einsum("sf,fsm->sm", normalised(n), np.array(list(by_form)))
        return Scored(
            "one person", "one of the slot's answers; scored against all of them", scores, samples=one
        )

    def _sampling_floor(self, counts: Counts, random: np.random.Generator) -> Scored:
        scores = np.zeros((len(counts.n), len(MEASURES)))
        for _ in range(REPEATS):
            truth = plausible_truths(counts.n, random)
            sample = random.multinomial(counts.totals, truth).astype(float)
            scores += row_scores(truth, sample, None if self.target.is_experiment else sample) / REPEATS
        if not self.target.is_experiment:
            scores = scores[counts.rows_of("category", self.target.keys["category"])]
        return Scored(FLOOR, "the target itself; scored against a simulated sample of its size", scores)

    def rows(self) -> Iterator[Scored]:
        random = np.random.default_rng(self.seed)
        if self.has_people:
            match = wording_match(self.target, self._answers, are_the_targets=True)
            for row in (self._people_against_people(random), self._one_person()):
                yield replace(row, unacceptable=self.unacceptable, wording_match=match)
        if self.can_be_halved.any():
            yield self._sampling_floor(self.counts, random)

    def against_halves(self, row: Scored) -> Floats:
        """Each slot's JSD against the very halves that `people against people` is scored against."""
        values = np.full(len(row.jsd), np.nan)
        if row.name.startswith(AGAINST_PEOPLE) and row.p is None:
            return row.jsd
        if self.has_people and row.p is not None:
            known = self.can_be_halved & ~np.isnan(row.jsd)
            rests = (
                rest[known[self.can_be_halved]] for _, rest in self._halves(np.random.default_rng(self.seed))
            )
            values[known] = sum(jsd(row.p[known], smoothed(rest)) for rest in rests) / REPEATS
        return values

    def with_as_many_answers(self, row: Scored) -> Floats:
        """Each slot's JSD for new people, simulated, who give as many answers there as the row has samples."""
        values = np.full(len(row.jsd), np.nan)
        if self.has_people and row.samples is not None and row.p is not None:
            random, known = np.random.default_rng(self.seed), ~np.isnan(row.jsd)
            sizes = np.maximum(row.samples[known], 1).astype(np.int64)
            samples = (
                random.multinomial(sizes, plausible_truths(self.counts.n, random)[known])
                for _ in range(REPEATS)
            )
            values[known] = sum(jsd(sample, self.counts.p[known]) for sample in samples) / REPEATS
        return values
