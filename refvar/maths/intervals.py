"""95% intervals. Slots in one document are not independent, so the bootstraps resample documents."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from refvar.maths.divergence import Floats

TAIL = 0.025
RESAMPLES_PER_BATCH = 200


class Interval(NamedTuple):
    value: float
    low: float
    high: float


def beta_interval(successes: ArrayLike, total: ArrayLike, prior: tuple[float, float] = (1, 1)) -> Floats:
    """Equal tails of the Beta posterior of a share, as (low, high). It takes the trials to be independent."""
    hits = np.asarray(successes, dtype=float)
    return np.array(stats.beta.interval(1 - 2 * TAIL, hits + prior[0], np.asarray(total) - hits + prior[1]))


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
    even = np.full(documents, 1 / documents)
    values = np.concatenate(
        [statistic(random.multinomial(documents, even, size).astype(float)) for size in sizes]
    )
    error = np.nanstd(values, ddof=1) * np.sqrt(documents / (documents - 1))
    margin = float(stats.t.isf(TAIL, documents - 1) * error)
    return Interval(value, value - margin, value + margin)
