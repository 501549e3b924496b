"""Random 50/50 splits of a table of counts."""

import numpy as np

from refvar.maths.divergence import Integers
from refvar.maths.sampling import MAX_EXACT_TOTAL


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
