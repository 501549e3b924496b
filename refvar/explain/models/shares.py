"""The share of each form that a sequence of two-way choices predicts."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri

from refvar.explain.models.regression import Regression
from refvar.maths.divergence import Floats, Integers

Z_95 = float(ndtri(0.975))


@dataclass(frozen=True)
class Share:
    p: float
    low: float
    high: float


def _with_interval(p: float, variance: float) -> Share:
    if not 0 < p < 1 or not variance > 0:
        return Share(p, np.nan, np.nan)
    reach = Z_95 * np.sqrt(variance) / (p * (1 - p))
    return Share(p, float(expit(logit(p) - reach)), float(expit(logit(p) + reach)))


def _chances(steps: list[Regression], rows: pd.DataFrame) -> tuple[list[Floats], list[Floats], list[Floats]]:
    """For each row: each step's chance and its part of the model matrix, and each form's share."""
    remaining = np.ones(len(rows))
    chances, matrices, shares = [], [], []
    for step in steps:
        log_odds, matrix = step.log_odds(rows)
        # A step need know nothing of rows that never reach it.
        chance = np.where(remaining == 0, 0, expit(log_odds))
        chances.append(chance)
        matrices.append(matrix)
        shares.append(remaining * chance)
        remaining = remaining * (1 - chance)
    return chances, matrices, [*shares, remaining]


def can_predict(steps: list[Regression], rows: pd.DataFrame) -> np.ndarray:
    """False for a row with a combination of features about which the data say nothing."""
    return np.isfinite(_chances(steps, rows)[2][-1])


def mean_shares(steps: list[Regression], rows: pd.DataFrame, weights: Integers) -> list[Share]:
    """One share for the form that each step chooses, and one for what is left, with 95% intervals by the delta method.

    A row that the models cannot predict must have no weight.
    """
    if not weights.any():
        return [Share(np.nan, np.nan, np.nan)] * (len(steps) + 1)
    chances, matrices, shares = _chances(steps, rows)
    parts = weights / weights.sum()
    found = []
    for number, share in enumerate(map(np.nan_to_num, shares)):
        variance = 0.0
        # The steps' likelihoods are separate, so their errors are independent.
        for place, step in enumerate(steps[: number + 1]):
            by_log_odds = share * ((place == number) - np.nan_to_num(chances[place]))
            gradient = (parts * by_log_odds) @ matrices[place]
            variance += gradient @ step.covariance @ gradient
        found.append(_with_interval(float(parts @ share), variance))
    return found
