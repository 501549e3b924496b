"""The JSD that chance alone puts between two sides, category by category, when mentions come in units."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from refvar.maths.clusters import Cells, Clustering, joined, pooled
from refvar.maths.divergence import BITS_PER_NAT, Floats, Integers, jsd, smoothed
from refvar.maths.intervals import TAIL
from refvar.maths.sampling import MAX_EXACT_TOTAL, drawn_from_rows

SIMULATIONS = 999
CELLS_PER_BATCH = 500_000
# Dealing units may change the sides' sizes by as much as changes the sampling variance by this share.
SIZE_TOLERANCE = 0.02


class Sample(NamedTuple):
    """One side. Both have the same categories, and number their units together."""

    n: Integers
    # None if there are only counts, so that each mention must stand alone.
    cells: Cells | None


def divergences(a: np.ndarray, b: np.ndarray, min_count: int) -> Floats:
    """The JSD of each category, or NaN where a side has too few."""
    compared = np.minimum(a.sum(axis=-1), b.sum(axis=-1)) >= min_count
    values = np.full(compared.shape, np.nan)
    values[compared] = jsd(smoothed(a[compared]), smoothed(b[compared]))
    return values


def _batches(a: Sample) -> list[np.ndarray]:
    cells = max(a.n.size, a.cells.units if a.cells else 0)
    return np.array_split(
        np.arange(SIMULATIONS), min(SIMULATIONS, 1 + SIMULATIONS * cells // CELLS_PER_BATCH)
    )


def _mentions_dealt(a: Sample, b: Sample, min_count: int, random: np.random.Generator) -> Iterator[Floats]:
    for batch in _batches(a):
        both = np.tile(a.n + b.n, (len(batch), 1))
        dealt = drawn_from_rows(both, np.tile(a.n.sum(axis=1), len(batch)), random)
        yield divergences(dealt, both - dealt, min_count).reshape(len(batch), -1)


def _fair_deals(a: Cells, b: Cells, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray] | None:
    """For each deal and unit, whether its part of a, and its part of b, go to the first side.

    A unit that both sides have swaps its parts or not. The others are shuffled between the sides. None if the deals
    are unlike the real sides in size, as when one has long documents and the other short ones.
    """
    in_a, in_b = a.unit_sizes > 0, b.unit_sizes > 0
    from_a = random.integers(2, size=(SIMULATIONS, a.units), dtype=bool)
    from_a[:, in_a ^ in_b] = random.permuted(np.tile(in_a[in_a ^ in_b], (SIMULATIONS, 1)), axis=1)
    from_b = from_a ^ (in_a & in_b)

    # The sampling variance of a difference is inversely proportional to the product of the sides' sizes.
    n_a, n_b = float(a.n.sum()), float(b.n.sum())
    dealt = np.array([x @ a.unit_sizes + y @ b.unit_sizes for x, y in zip(from_a, from_b, strict=True)])
    low, middle, high = np.quantile(dealt * (n_a + n_b - dealt) / (n_a * n_b), [TAIL, 0.5, 1 - TAIL])
    return (from_a, from_b) if low <= 1 <= high or abs(middle - 1) <= SIZE_TOLERANCE else None


def _signed(side: Sample, signs: np.ndarray, random: np.random.Generator) -> np.ndarray:
    if side.cells:
        return side.cells.weighted(signs)
    return 2 * random.binomial(side.n, 0.5, (len(signs), *side.n.shape)) - side.n


def _share_of_variance_left(a: Sample, b: Sample) -> Floats:
    """By category: the residuals' variance over the true one. The pooled shares were fitted to these very units.

    Both variances mix two cases, by the correlation within units: a unit's mentions are all alike, or all independent.
    """
    n_a, n_b = (np.maximum(side.n.sum(axis=1), 1).astype(float) for side in (a, b))
    both, sides = n_a + n_b, ((a.cells, n_a), (b.cells, -n_b))
    # A unit's weight in the difference is its share of a minus its share of b; in the pool, its share of both.
    squares, products, pool_squares = np.zeros((3, len(both)))
    for totals in (abs(totals) for cells, totals in sides if not cells):
        squares, products, pool_squares = (
            squares + 1 / totals,
            products + 1 / totals / both,
            pool_squares + totals / both**2,
        )
    correlation = 0.0
    if parts := [(cells, cells.n.sum(axis=1) / totals[cells.category]) for cells, totals in sides if cells]:
        pool, place = joined([cells for cells, _ in parts])
        weight = pooled(np.concatenate([shares for _, shares in parts]), place, len(pool.n))
        in_pool = pool.n.sum(axis=1) / both[pool.category]
        squares += pool.by_category(weight**2)
        products += pool.by_category(weight**2 * in_pool)
        pool_squares += pool.by_category(in_pool**2)
        correlation = Clustering(pool).correlation
    independent = 1 / n_a + 1 / n_b
    true = correlation * squares + (1 - correlation) * independent
    lost = correlation * (2 * products - squares * pool_squares) + (1 - correlation) * squares / both
    return 1 - np.divide(lost, true, out=np.zeros_like(true), where=true > 0)


def _signs_flipped(a: Sample, b: Sample, min_count: int, random: np.random.Generator) -> Iterator[Floats]:
    """A wild bootstrap: each unit's part in the difference between the sides gets a random sign.

    It needs no likeness between the sides' units. Its shares may fall outside 0 to 1, so it measures the chi-squared
    distance, scaled to come near the JSD.
    """
    n_a, n_b = (np.maximum(side.n.sum(axis=1, keepdims=True), 1) for side in (a, b))
    p = (a.n + b.n) / (n_a + n_b)
    # Between close shares the JSD is an eighth of the distance, in nats. In a tiny category it is less.
    scale = (BITS_PER_NAT / 8 / (1 + 1 / n_a + 1 / n_b)).ravel()
    scale[np.isnan(divergences(a.n, b.n, min_count))] = np.nan

    def distances(first: np.ndarray, second: np.ndarray) -> Floats:
        apart = first / n_a - second / n_b
        residuals = apart - apart.sum(axis=-1, keepdims=True) * p
        return scale * (residuals**2 / np.where(p > 0, p, np.inf)).sum(axis=-1)

    yield distances(a.n, b.n)[None]
    left, units = _share_of_variance_left(a, b), next((side.cells.units for side in (a, b) if side.cells), 0)
    for batch in _batches(a if a.cells else b):
        signs = random.choice([-1, 1], (len(batch), units))
        yield distances(_signed(a, signs, random), _signed(b, signs, random)) / left


def by_chance(a: Sample, b: Sample, min_count: int, random: np.random.Generator) -> Iterator[Floats]:
    """Batches of divergences, with a row a simulation and a column a category. The first is of the real sides alone."""
    real = divergences(a.n, b.n, min_count)[None]
    if not a.cells and not b.cells and (a.n + b.n).sum(axis=1).max() < MAX_EXACT_TOTAL:
        yield real
        yield from _mentions_dealt(a, b, min_count, random)
    elif a.cells and b.cells and (deals := _fair_deals(a.cells, b.cells, random)):
        yield real
        for batch in _batches(a):
            dealt = a.cells.weighted(deals[0][batch]) + b.cells.weighted(deals[1][batch])
            yield divergences(dealt, a.n + b.n - dealt, min_count)
    else:
        yield from _signs_flipped(a, b, min_count, random)
