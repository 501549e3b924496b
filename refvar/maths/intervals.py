"""95% intervals and paired tests. Slots in one document are not independent, so these resample documents."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from refvar.maths.divergence import Floats, normalised

TAIL = 0.025
RESAMPLES_PER_BATCH = 200
MAX_CELLS = 2_000_000
# A resample that lacks an outlying document has next to no spread, and dividing by that would stretch the interval
# without bound. So its standard error counts as at least this share of the whole sample's.
LEAST_ERROR_SHARE = 0.25


class Interval(NamedTuple):
    value: float
    low: float
    high: float


def document_weights(documents: int, resamples: int, random: np.random.Generator) -> Floats:
    """How often each document is drawn: a row a resample."""
    drawn = (
        random.integers(documents, size=(resamples, documents)) + documents * np.arange(resamples)[:, None]
    )
    return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)


def statistic_interval(
    statistic: Callable[[Floats], Floats], documents: int, resamples: int, random: np.random.Generator
) -> Interval:
    """The statistic plus and minus Student's t times its bootstrap standard error.

    `statistic` takes rows of document weights and gives a value a row. The interval is centred on the
    estimate, because resampling adds noise and so shifts a divergence upward.
    """
    value = float(statistic(np.ones((1, documents)))[0])
    if documents < 2:
        return Interval(value, np.nan, np.nan)
    sizes = np.diff([*range(0, resamples, RESAMPLES_PER_BATCH), resamples])
    values = np.concatenate([statistic(document_weights(documents, size, random)) for size in sizes])
    error = np.nanstd(values, ddof=1) * np.sqrt(documents / (documents - 1))
    margin = float(stats.t.isf(TAIL, documents - 1) * error)
    return Interval(value, value - margin, value + margin)


def mean_interval(sums: Floats, sizes: Floats, resamples: int, random: np.random.Generator) -> Interval:
    """The mean of all rows, by the studentised bootstrap. Each document gives its sum and its number of rows."""
    documents, mean = len(sums), float(sums.sum() / sizes.sum())
    residuals = sums - mean * sizes
    error = np.sqrt(residuals @ residuals) / sizes.sum()
    if documents < 2:
        return Interval(mean, np.nan, np.nan)
    if error < 1e-12:
        return Interval(mean, mean, mean)
    terms = np.column_stack([residuals, sizes, residuals**2, residuals * sizes, sizes**2])
    pivots, step = [], max(1, MAX_CELLS // documents)
    for start in range(0, resamples, step):
        weights = document_weights(documents, min(step, resamples - start), random)
        residual, size, squares, products, size_squares = (weights @ terms).T
        shift = residual / size
        variance = squares - 2 * shift * products + shift**2 * size_squares
        pivots.append(residual / np.sqrt(np.maximum(variance, (LEAST_ERROR_SHARE * error * size) ** 2)))
    below, above = np.quantile(np.concatenate(pivots), [TAIL, 1 - TAIL])
    return Interval(mean, mean - above * error, mean - below * error)


def dirichlet_intervals(counts: ArrayLike, effective_sizes: Floats | None = None) -> Floats:
    """Each form's (low, high) under Jeffreys' prior, Dirichlet(1/2). A form never or always seen keeps 0 or 1.

    With `effective_sizes`, each share is taken to rest on only that many independent mentions.
    """
    n = np.asarray(counts)
    p, sizes = normalised(n), n.sum(axis=-1, keepdims=True) if effective_sizes is None else effective_sizes
    low, high = stats.beta.interval(1 - 2 * TAIL, p * sizes + 0.5, (1 - p) * sizes + 0.5 * (n.shape[-1] - 1))
    return np.array([np.where(p == 0, 0, low), np.where(p == 1, 1, high)])


def sign_flip_p_value(differences: Floats, resamples: int, random: np.random.Generator) -> float:
    """Two-sided. `differences` has one sum a document, so that a document's slots change sides together."""
    if len(differences) < 2 or not differences.any():
        return 1.0
    batch = max(1, MAX_CELLS // len(differences))
    result = stats.permutation_test(
        (differences,),
        np.sum,
        permutation_type="samples",
        vectorized=True,
        n_resamples=resamples,
        batch=batch,
        rng=random,
    )
    return float(result.pvalue)


def holm(p_values: Floats) -> Floats:
    """Holm's correction, which bounds the chance of any false positive in the family."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1.0)
