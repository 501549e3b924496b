"""Random subsamples and 50/50 splits of counts."""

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


def half_of_counts(counts: Integers, random: np.random.Generator) -> Integers:
    """The counts of a random half of the mentions, exactly as if they had been listed and shuffled."""
    total = int(counts.sum())
    if total >= MAX_EXACT_TOTAL:
        return random.binomial(counts, 0.5)
    return random.multivariate_hypergeometric(counts.ravel(), total // 2).reshape(counts.shape)


def half_of_groups(groups: int, random: np.random.Generator) -> np.ndarray:
    """True for a random half of the groups."""
    return random.permutation(groups) < groups // 2


def members_left_out(
    cell: Integers, counts: Integers, drawn: Integers, random: np.random.Generator
) -> np.ndarray:
    """Which of some individual mentions stayed out of the `drawn` half of `counts`.

    `cell` is each one's flat index in `counts`; one that `counts` lacks (-1) was never drawn.
    """
    left_out = np.ones(len(cell), dtype=bool)
    for index in np.unique(cell[cell >= 0]):
        members = np.flatnonzero(cell == index)
        places = random.choice(max(counts.flat[index], len(members)), len(members), replace=False)
        left_out[members] = places >= drawn.flat[index]
    return left_out
