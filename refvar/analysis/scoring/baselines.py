"""The simple predictors that every leaderboard has, wherever the data allow them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from refvar.analysis.common_ground import SharedFeatures
from refvar.analysis.counts import category_counts, codes_of
from refvar.analysis.papers.held_out import PSEUDO_COUNT, diffuse, from_other_documents, held_out_matrices
from refvar.analysis.scoring.target import Scored, Target
from refvar.maths.divergence import Floats, Integers, smoothed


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


def _corpus_baselines(target: Target) -> Iterator[Scored]:
    saw, n = by_category(target, str(target.corpus))
    p = smoothed(n)
    yield target.scored("corpus category", saw, p)
    original = pd.Index(target.forms).get_indexer(pd.Index(target.keys["original_form"]))
    if len(np.unique(target.document[original >= 0])) > 1:
        diffused = diffuse(p, held_out_matrices(target.observed.n, original, target.document))
        yield target.scored(
            "held-out diffusion", f"{saw}; answers and original forms in other {target.resampled}", diffused
        )


def _lookup(target: Target, column: str) -> Floats:
    """People's answers in the other documents' slots that share this column's value."""
    return (
        from_other_documents(target.observed.n, target.document, codes_of(target.keys[column]) + 1)
        + PSEUDO_COUNT
    )


def lookups(target: Target) -> Iterator[Scored]:
    """The papers' Cat E, and its like by the original form."""
    if target.is_experiment and target.document.max() > 0:
        others = f"answers in other {target.resampled}"
        yield target.scored("held-out category", f"the features; {others}", _lookup(target, "category"))
        if target.keys["original_form"].notna().any():
            yield target.scored(
                "held-out original form", f"the original form; {others}", _lookup(target, "original_form")
            )


def baselines(target: Target) -> Iterator[Scored]:
    n = target.observed.n
    yield target.scored("uniform", "nothing", np.ones(n.shape))
    if target.document.max() > 0:
        # A corpus without documents is resampled by category, which is too coarse to hold out.
        whole = target.resampled == "categories"
        others = np.tile(n.sum(axis=0), (len(n), 1)) if whole else from_other_documents(n, target.document)
        yield target.scored(
            "constant", "all the forms" if whole else f"forms in other {target.resampled}", smoothed(others)
        )
    if target.is_experiment and target.corpus:
        yield from _corpus_baselines(target)
