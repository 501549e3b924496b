"""Entropy and divergences in bits. Distributions lie along the last axis; other axes broadcast."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import entr, rel_entr

from refvar.errors import RefvarError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

SMOOTHING = 1e-6
BITS_PER_NAT = 1 / np.log(2)


def normalised(weights: ArrayLike) -> Floats:
    """Counts or probabilities scaled to sum to 1."""
    values = np.asarray(weights, dtype=np.float64)
    if values.ndim == 0 or not np.isfinite(values).all() or (values < 0).any():
        raise RefvarError("A distribution must be a list of finite numbers, none of them negative.")
    totals = values.sum(axis=-1, keepdims=True)
    if (totals == 0).any():
        raise RefvarError("A distribution cannot be all zeros.")
    return values / totals


def smoothed(weights: ArrayLike) -> Floats:
    """Relative frequencies plus 0.000001, renormalised, as in the papers and the views."""
    return normalised(normalised(weights) + SMOOTHING)


def _pair(p: ArrayLike, q: ArrayLike) -> tuple[Floats, Floats]:
    first, second = normalised(p), normalised(q)
    if first.shape[-1] != second.shape[-1]:
        raise RefvarError(f"The distributions differ in length: {first.shape[-1]} and {second.shape[-1]}.")
    return first, second


def kl(p: ArrayLike, q: ArrayLike) -> Any:
    """Kullback-Leibler divergence KL(p || q) in bits; infinite where q rules out a form that p has.

    Args:
        p: Counts or probabilities, or an array with a row of them for each distribution.
        q: The same for the other side.
    """
    first, second = _pair(p, q)
    return np.maximum(rel_entr(first, second).sum(axis=-1) * BITS_PER_NAT, 0.0)


def jsd(p: ArrayLike, q: ArrayLike) -> Any:
    """Jensen-Shannon divergence in bits, from 0 to 1. SciPy gives its square root, in nats.

    Args:
        p: Counts or probabilities, or an array with a row of them for each distribution.
        q: The same for the other side.
    """
    first, second = _pair(p, q)
    # Doubling each side, not halving the sum, keeps a denormal midpoint from rounding to zero.
    both = first + second
    nats = (rel_entr(2 * first, both) + rel_entr(2 * second, both)).sum(axis=-1) / 4
    return np.clip(nats * BITS_PER_NAT, 0.0, 1.0)


def entropy_bits(p: ArrayLike) -> Any:
    """Shannon entropy in bits.

    Args:
        p: Counts or probabilities, or an array with a row of them for each distribution.
    """
    return entr(normalised(p)).sum(axis=-1) * BITS_PER_NAT


def normalised_entropy(p: ArrayLike) -> Any:
    """Entropy over its maximum: 0 when everyone agrees, 1 when all forms are equally likely.

    Args:
        p: Counts or probabilities, or an array with a row of them for each distribution.
    """
    values = normalised(p)
    return np.minimum(entropy_bits(values) / np.log2(max(values.shape[-1], 2)), 1.0)
