"""The simple predictors that every leaderboard has, wherever the data allow them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from refvar.analysis.common_ground import SharedFeatures
from refvar.analysis.counts import PSEUDO_COUNT, HeldOut, category_counts
from refvar.analysis.scoring.target import Scored, Target
from refvar.maths.divergence import Integers, smoothed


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
