"""The rows that every leaderboard has, wherever the data allow them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from refvar.analysis.counts import Counts, category_counts
from refvar.analysis.papers.held_out import diffuse, from_other_documents, held_out_matrices
from refvar.analysis.scoring.target import Scored, Target
from refvar.maths.divergence import smoothed
from refvar.maths.sampling import drawn_from_rows, plausible_truths
from refvar.maths.scores import MEASURES, row_scores

REPEATS = 50


def _corpus_baselines(target: Target) -> Iterator[Scored]:
    corpus = category_counts(target.store, str(target.corpus))
    rows = corpus.rows_of("category", target.keys["category"])
    p = smoothed(np.where(rows[:, None] < 0, corpus.n.sum(axis=0), corpus.n[rows]))
    saw = f"the features and {target.corpus}"
    yield target.scored(
        "corpus category",
        saw + (f"; its overall shares for {(rows < 0).sum()} slots" if (rows < 0).any() else ""),
        p,
    )
    original = pd.Index(target.forms).get_indexer(pd.Index(target.keys["original_form"]))
    if len(np.unique(target.document[original >= 0])) > 1:
        diffused = diffuse(p, held_out_matrices(target.observed.n, original, target.document))
        yield target.scored(
            "held-out diffusion", f"{saw}; answers and original forms in other {target.resampled}", diffused
        )


def _people_against_people(target: Target, random: np.random.Generator) -> Scored:
    enough = target.observed.totals > 1
    n, scores = target.observed.n[enough], np.full((len(enough), len(MEASURES)), np.nan)
    halves = (drawn_from_rows(n, n.sum(axis=1) // 2, random) for _ in range(REPEATS))
    scores[enough] = (
        sum(row_scores(half.astype(float), (n - half).astype(float)) for half in halves) / REPEATS
    )
    return Scored(
        "people against people", "half of the slot's answers; scored against the other half", scores
    )


def _sampling_floor(target: Target, counts: Counts, random: np.random.Generator) -> Scored:
    scores = np.zeros((len(counts.n), len(MEASURES)))
    for _ in range(REPEATS):
        truth = plausible_truths(counts.n, random)
        sample = random.multinomial(counts.totals, truth).astype(float)
        scores += row_scores(truth, sample, None if target.is_experiment else sample) / REPEATS
    if not target.is_experiment:
        scores = scores[counts.rows_of("category", target.keys["category"])]
    return Scored(
        "sampling floor", "the target itself; scored against a simulated sample of its size", scores
    )


def baselines(target: Target, random: np.random.Generator) -> Iterator[Scored]:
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
    counts = target.observed if target.is_experiment else target.categories
    if (counts.totals > 1).any():
        if target.is_experiment:
            yield _people_against_people(target, random)
        yield _sampling_floor(target, counts, random)
