"""The spread of JSD over all pairs of distributions, without ever listing the pairs."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from refvar.maths.divergence import Floats, Integers, jsd, smoothed

# Values that share a bin are merged at their mean, so a quantile is exact to 0.00001.
BINS = 100_000
PAIRS_PER_BLOCK = 500_000


@dataclass(frozen=True)
class Spread:
    """Divergences in rising order, each with the number of pairs that have it."""

    values: Floats
    weights: Floats

    @classmethod
    def of(cls, values: Floats) -> "Spread":
        distinct, counts = np.unique(values, return_counts=True)
        return cls(distinct, counts.astype(float))

    @property
    def size(self) -> float:
        return float(self.weights.sum())

    @property
    def mean(self) -> float:
        return float(self.values @ self.weights / self.size)

    def quantile(self, share: float) -> float:
        """As numpy.quantile would give on the expanded values."""
        rank = share * (self.size - 1)
        below, above = self.values[
            np.searchsorted(self.weights.cumsum(), [np.floor(rank), np.ceil(rank)], "right")
        ]
        return float(below + (rank % 1) * (above - below))


def distinct_rows(counts: Integers) -> tuple[Integers, Integers]:
    distinct, index = np.unique(counts, axis=0, return_inverse=True)
    return distinct, index.ravel()


def group_by_tally(group: Integers, tally: Integers) -> sparse.csr_array:
    """How many slots of each group (row) have each distinct tally (column)."""
    return sparse.csr_array((np.ones(len(group)), (group, tally)))


def within_groups(counts: Integers, group: Integers) -> Spread:
    """JSD of every unordered pair of rows that share a group. Rows with equal tallies are compared once."""
    distinct, tally = distinct_rows(counts)
    p, members = smoothed(distinct), group_by_tally(group, tally).tocsc()
    weights, sums = np.zeros(BINS + 1), np.zeros(BINS + 1)
    step = max(1, PAIRS_PER_BLOCK // len(p))
    for start in range(0, len(p), step):
        pairs = (members[:, start : start + step].T @ members).tocoo()
        values = jsd(p[start + pairs.row], p[pairs.col])
        bins = (values * BINS).astype(int)
        weights += np.bincount(bins, pairs.data, BINS + 1)
        sums += np.bincount(bins, pairs.data * values, BINS + 1)
    # So far every pair counts twice, and every row is also paired with itself.
    weights[0] -= len(counts)
    used = weights > 0
    return Spread(sums[used] / weights[used], weights[used] / 2)
