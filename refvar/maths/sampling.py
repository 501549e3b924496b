"""Subsamples of many rows of counts at once."""

import numpy as np

from refvar.maths.divergence import Floats, Integers, normalised

# NumPy's limit for drawing without replacement.
MAX_EXACT_TOTAL = 10**9


def drawn_from_rows(counts: Integers, sizes: Integers, random: np.random.Generator) -> Integers:
    """`sizes[i]` of row i's items, without replacement."""
    drawn, still_to_draw, rest = np.zeros_like(counts), sizes.copy(), counts.sum(axis=1)
    for column, available in enumerate(counts.T):
        rest = rest - available
        drawn[:, column] = random.hypergeometric(available, rest, still_to_draw)
        still_to_draw -= drawn[:, column]
    return drawn


def plausible_truths(counts: Integers, random: np.random.Generator) -> Floats:
    """A distribution that each row may have come from. Its own shares would be too sharp in a small row.

    The prior is a Dirichlet around the overall shares, as tight as the agreement within rows implies.
    """
    overall, n = normalised(counts.sum(axis=0)), counts[counts.sum(axis=1) > 1].astype(float)
    totals, chance = n.sum(axis=1), overall @ overall
    agreement = ((n * (n - 1)).sum(axis=1) / (totals * (totals - 1))).mean()
    correlation = np.clip((agreement - chance) / max(1 - chance, 1e-12), 0.001, 0.999)
    return normalised(random.gamma(counts + overall * (1 / correlation - 1)) + 1e-300)
