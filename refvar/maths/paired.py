"""Paired tests between predictors."""

import numpy as np
from scipy import stats

from refvar.maths.divergence import Floats
from refvar.maths.intervals import MAX_CELLS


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
