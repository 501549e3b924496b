"""Description length in bits, as in Table 2 of the 2024 paper."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from refvar.maths.divergence import BITS_PER_NAT, Floats, Integers, normalised

# The paper gives the diffusion matrix a resolution of 0.002%.
MATRIX_PRECISION = 50_000


@dataclass(frozen=True)
class Length:
    # The number of buckets that the probabilities were rounded to, if they were.
    precision: int | None
    data_bits: float
    # Data bits averaged over every distribution that the model has, matching or not.
    all_bits: float
    model_bits: float

    @property
    def total_bits(self) -> float:
        return self.data_bits + self.model_bits

    @property
    def log10_bayes_factor(self) -> float:
        """The evidence for matching distributions over arbitrary ones."""
        return float((self.all_bits - self.data_bits) * np.log10(2))


def data_bits(counts: Integers | Floats, p: Floats) -> float:
    return float(-xlogy(counts, p).sum() * BITS_PER_NAT)


def quantised(p: Floats, precision: int) -> Floats:
    """Each probability moved to the centre of its bucket, then renormalised."""
    return normalised(np.minimum(np.floor(p * precision), precision - 1) + 0.5)


def parameter_bits(distributions: int, forms: int, precision: int) -> float:
    return float(distributions * (forms - 1) * np.log2(precision))


def description_length(
    counts: Integers | Floats, p: Floats, precision: int | None = None, model_bits: float = 0
) -> Length:
    """Encode each row of `counts` with the same row of `p`."""
    return Length(precision, data_bits(counts, p), data_bits(counts.sum(axis=0), p) / len(p), model_bits)
