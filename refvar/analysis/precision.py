"""How well a source's distributions are known, and how much data it would take to know them better."""

import logging

import numpy as np
import pandas as pd

from refvar.analysis.counts import Counts, category_counts, slot_counts
from refvar.errors import RefvarError
from refvar.maths.divergence import Floats, Integers, jsd, normalised, smoothed
from refvar.maths.intervals import dirichlet_intervals
from refvar.maths.sampling import drawn_from_rows
from refvar.models.splits import MAX_EXACT_TOTAL, half_of_counts
from refvar.store.connection import Store
from refvar.store.sources import kind_of

log = logging.getLogger("refvar")

REPEATS = 50
# With n answers in a slot, sampling them again shows about (n - 1) / n of the real variation.
FEW_ANSWERS = 5
PARTICIPANTS = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 100)


def intervals(store: Store, source: str) -> pd.DataFrame:
    counts = category_counts(store, source)
    low, high = dirichlet_intervals(counts.n)
    shrunk = store.frame(
        "SELECT * FROM shrunk_distribution WHERE source = ? ORDER BY category, form", [source]
    )
    shrunk_p = shrunk.pop("p")
    return shrunk.assign(
        p=normalised(counts.n).ravel(), low=low.ravel(), high=high.ravel(), shrunk_p=shrunk_p
    )


def _mean_jsd(sample: Integers, target: Integers | Floats, weights: Integers) -> float:
    """A row that the sample misses gets the sample's overall shares."""
    estimate, scored = np.where(sample.any(axis=1, keepdims=True), sample, sample.sum(axis=0)), weights > 0
    return float(np.average(jsd(smoothed(estimate[scored]), target[scored]), weights=weights[scored]))


def _corpus_point(counts: Counts, size: int, random: np.random.Generator) -> tuple[float, float]:
    n = counts.n
    simulated = _mean_jsd(random.multinomial(size, normalised(n.ravel())).reshape(n.shape), n, counts.totals)
    if not size <= n.sum() // 2 < MAX_EXACT_TOTAL:
        return simulated, np.nan
    half = half_of_counts(n, random)
    sample = random.multivariate_hypergeometric(half.ravel(), size).reshape(n.shape)
    return simulated, _mean_jsd(sample, n - half, (n - half).sum(axis=1))


def _experiment_point(counts: Counts, size: int, random: np.random.Generator) -> tuple[float, float]:
    once = np.ones(len(counts.n), dtype=np.int64)
    simulated = _mean_jsd(random.multinomial(size, normalised(counts.n)), counts.n, once)
    enough = counts.totals // 2 >= size
    if enough.mean() < 0.5:
        return simulated, np.nan
    n = counts.n[enough]
    half = drawn_from_rows(n, n.sum(axis=1) // 2, random)
    return simulated, _mean_jsd(drawn_from_rows(half, size * once[enough], random), n - half, once[enough])


def _slots_that_can_vary(store: Store, source: str) -> Counts:
    """A lone answer agrees with itself, so it would pass for a slot that needs only one participant."""
    counts = slot_counts(store, source)
    several = counts.take(np.flatnonzero(counts.totals > 1))
    slots, lone = len(counts.n), len(counts.n) - len(several.n)
    if lone > slots / 2:
        raise RefvarError(
            f"{source} has only one answer in {lone} of its {slots} slots. One answer a slot cannot show how much "
            "people differ, and so cannot show how many are needed. Collect several answers for each slot."
        )
    if lone:
        log.warning(
            "The curve of %s leaves out %d of %d slots, which have only one answer.", source, lone, slots
        )
    if np.median(several.totals) < FEW_ANSWERS:
        log.warning(
            "Most slots of %s have fewer than %d answers, so its curve understates how many are needed.",
            *(source, FEW_ANSWERS),
        )
    return several


def size_curve(store: Store, source: str, sizes: list[int], seed: int) -> pd.DataFrame:
    """JSD against the number of mentions in a corpus, or of participants a slot in an experiment."""
    if any(size < 1 for size in sizes):
        raise RefvarError("A size must be at least 1.")
    if kind_of(store, source) == "corpus":
        counts, unit, point = category_counts(store, source), "mentions", _corpus_point
        steps = (step * 10**power for power in range(1, 12) for step in (1, 3))
        sizes = sizes or [size for size in steps if size <= 10 * counts.n.sum()]
    else:
        counts, unit, point = _slots_that_can_vary(store, source), "participants", _experiment_point
        sizes = sizes or list(PARTICIPANTS)
    random, rows = np.random.default_rng(seed), []
    for size in sizes:
        simulated, held_out = np.array([point(counts, size, random) for _ in range(REPEATS)]).T
        rows.append((size, unit, simulated.mean(), simulated.std(ddof=1), held_out.mean()))
    return pd.DataFrame(rows, columns=["size", "unit", "jsd", "sd", "held_out_jsd"])
