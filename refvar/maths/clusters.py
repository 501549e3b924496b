"""Counts that come in units, such as documents, whose mentions are alike; and how much that costs in precision."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from refvar.maths.divergence import Floats, Integers

# A few units say little about how much units differ. The whole source's estimate counts as this many more of them.
PRIOR_UNITS = 10


def pooled(n: Integers | Floats, group: Integers, groups: int) -> np.ndarray:
    """Rows of `n` summed by group, for a split or resample that no view can know."""
    sums = np.zeros((groups, *n.shape[1:]), dtype=n.dtype)
    np.add.at(sums, group, n)
    return sums


@dataclass(frozen=True)
class Cells:
    """A row of `n`, with a column a form, for each unit and category that occur together."""

    unit: Integers
    category: Integers
    n: Integers
    units: int
    categories: int

    def by_category(self, values: Integers | Floats) -> np.ndarray:
        return pooled(values, self.category, self.categories)

    @cached_property
    def counts(self) -> Integers:
        """By category and form."""
        return self.by_category(self.n)

    @cached_property
    def unit_sizes(self) -> Integers:
        return pooled(self.n.sum(axis=1), self.unit, self.units)

    @cached_property
    def _matrix(self) -> sparse.csr_array:
        forms = self.n.shape[1]
        columns = (self.category[:, None] * forms + np.arange(forms)).ravel()
        return sparse.csr_array(
            (self.n.ravel().astype(float), (np.repeat(self.unit, forms), columns)),
            (self.units, self.categories * forms),
        )

    def weighted(self, weights: np.ndarray) -> Floats:
        """The counts when each unit is taken so many times. `weights` may have several rows."""
        return (weights.astype(float) @ self._matrix).reshape(*weights.shape[:-1], self.categories, -1)


def joined(parts: Sequence[Cells]) -> tuple[Cells, Integers]:
    """The sum of counts with the same units and categories, and the row of it that each of their rows went to."""
    units, categories = parts[0].units, parts[0].categories
    pairs, place = np.unique(
        np.concatenate([part.unit * categories + part.category for part in parts]), return_inverse=True
    )
    n = pooled(np.concatenate([part.n for part in parts]), place, len(pairs))
    return Cells(pairs // categories, pairs % categories, n, units, categories), place


class Clustering:
    """Design effects: a share's variance between units, over the binomial variance (Korn and Graubard 1998)."""

    def __init__(self, cells: Cells) -> None:
        sizes, n = cells.n.sum(axis=1, keepdims=True), cells.counts
        self.totals = np.maximum(n.sum(axis=1, keepdims=True), 1)
        p, units = n / self.totals, cells.by_category((sizes > 0).astype(np.int64))
        variance = p * (1 - p)
        squares = cells.by_category((cells.n - sizes * p[cells.category]) ** 2)
        self._degrees = np.where(variance > 0, units - 1, 0)
        # Each category's own design effect, times its degrees of freedom.
        self._evidence = units * squares / np.where(variance > 0, self.totals * variance, np.inf)
        # How many others a typical mention of the category has beside it in its unit.
        self._neighbours = cells.by_category(sizes.astype(float) ** 2) / self.totals - 1
        excess = (variance * (self._evidence - self._degrees)).sum()
        possible = (variance * self._degrees * self._neighbours).sum()
        # How alike two mentions of one unit and category are, from 0 to 1, in the source as a whole.
        self.correlation = float(np.clip(excess / possible, 0, 1)) if possible else 0.0

    @property
    def effective_sizes(self) -> Floats:
        """For each category and form, the number of independent mentions that would be as precise."""
        expected = 1 + self._neighbours * self.correlation
        effects = (self._evidence + PRIOR_UNITS * expected) / (self._degrees + PRIOR_UNITS)
        return self.totals / np.maximum(effects, 1)
