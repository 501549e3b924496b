"""How well a source's distributions are known, and how much data it would take to know them better."""

import logging
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from refvar.compare.counts import Counts, category_counts, slot_counts
from refvar.db.connection import Store
from refvar.db.sources import kind_of
from refvar.errors import RefvarError
from refvar.features.units import counts_by_each_unit
from refvar.maths.clusters import Cells, Clustering
from refvar.maths.divergence import Floats, Integers, jsd, normalised, smoothed
from refvar.maths.intervals import dirichlet_intervals
from refvar.maths.sampling import MAX_EXACT_TOTAL, drawn_from_rows, half_of_counts

log = logging.getLogger("refvar")

REPEATS = 50
# With n answers in a slot, sampling them again shows about (n - 1) / n of the real variation.
FEW_ANSWERS = 5
PARTICIPANTS = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 100)


def _cells(store: Store, source: str) -> Cells | None:
    return next((one.cells for one in counts_by_each_unit(store, source) if one.vary_within_a_category), None)


def intervals(store: Store, source: str) -> pd.DataFrame:
    counts, cells = category_counts(store, source), _cells(store, source)
    sizes = Clustering(cells).effective_sizes if cells else np.ones(counts.n.shape) * counts.totals[:, None]
    low, high = dirichlet_intervals(counts.n, sizes)
    shrunk = store.frame(
        "SELECT * FROM shrunk_distribution WHERE source = ? ORDER BY category, form", [source]
    )
    shrunk_p = shrunk.pop("p")
    return shrunk.assign(
        p=normalised(counts.n).ravel(),
        low=low.ravel(),
        high=high.ravel(),
        shrunk_p=shrunk_p,
        effective_n=sizes.ravel(),
        is_lower_bound=cells is None,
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


def _clustered_point(cells: Cells, size: int, random: np.random.Generator) -> tuple[float, float]:
    """A corpus grows by whole documents, and a sample of those strays further than one of single mentions."""

    def counts_of(times: np.ndarray) -> Integers:
        return cells.weighted(times).astype(np.int64)

    def cut_to_size(n: Integers) -> Integers:
        if not size < n.sum() < MAX_EXACT_TOTAL:
            return n
        return random.multivariate_hypergeometric(n.ravel(), size).reshape(n.shape)

    n, needed = cells.counts, int(np.ceil(size / cells.unit_sizes.mean()))
    sample = cut_to_size(counts_of(random.multinomial(needed, np.full(cells.units, 1 / cells.units))))
    simulated = _mean_jsd(sample, n, n.sum(axis=1))
    if needed > cells.units // 2:
        return simulated, np.nan
    place = random.permutation(cells.units)
    held_out = counts_of(place >= cells.units // 2)
    return simulated, _mean_jsd(cut_to_size(counts_of(place < needed)), held_out, held_out.sum(axis=1))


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
    point: Callable[[int, np.random.Generator], tuple[float, float]]
    if kind_of(store, source) == "corpus":
        counts, cells = category_counts(store, source), _cells(store, source)
        point = partial(_clustered_point, cells) if cells else partial(_corpus_point, counts)
        unit, is_lower_bound = "mentions", cells is None
        steps = (step * 10**power for power in range(1, 12) for step in (1, 3))
        sizes = sizes or [size for size in steps if size <= 10 * counts.n.sum()]
    else:
        point = partial(_experiment_point, _slots_that_can_vary(store, source))
        unit, is_lower_bound, sizes = "participants", False, sizes or list(PARTICIPANTS)
    random, rows = np.random.default_rng(seed), []
    for size in sizes:
        simulated, held_out = np.array([point(size, random) for _ in range(REPEATS)]).T
        rows.append((size, unit, simulated.mean(), simulated.std(ddof=1), held_out.mean(), is_lower_bound))
    return pd.DataFrame(rows, columns=["size", "unit", "jsd", "sd", "held_out_jsd", "is_lower_bound"])
