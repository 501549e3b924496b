"""Subsamples of many rows of counts at once."""

import numpy as np

from refvar.maths.divergence import Integers


def drawn_from_rows(counts: Integers, sizes: Integers, random: np.random.Generator) -> Integers:
    """`sizes[i]` of row i's items, without replacement."""
    drawn, wanted, rest = np.zeros_like(counts), sizes.copy(), counts.sum(axis=1)
    for column, available in enumerate(counts.T):
        rest = rest - available
        drawn[:, column] = random.hypergeometric(available, rest, wanted)
        wanted -= drawn[:, column]
    return drawn
