"""Multinomial ridge regression on cues, with its penalty chosen on held-out texts.

A fitted one is a sum of scores, a term a cue. It holds numbers and labels alone, so it can be saved.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.linalg import helmert
from scipy.special import log_softmax, softmax

from refvar.errors import RefvarError
from refvar.maths.divergence import Floats, Integers, jsd

# Two standard deviations put a number on the scale of a yes-or-no cue, so that one penalty suits both.
SPREADS_PER_UNIT = 2

# A column of values for each cue.
Cues: TypeAlias = pd.DataFrame | Mapping[str, Any]

# Strongest first, since each fit starts from the one before. A slot has weight 1.
PENALTIES = (9.0, 3.0, 1.0, 1 / 3)
INNER_FOLDS = 4
# Just enough to keep the intercept finite for a form that nobody chose.
INTERCEPT_PENALTY = 1e-3
MAX_STEPS = 100
TOLERANCE = 1e-4


def row_count(cues: Cues) -> int:
    return len(cues if isinstance(cues, pd.DataFrame) else next(iter(cues.values())))


@dataclass(frozen=True)
class Slope:
    """For a cue that is a number. `scores` is what one unit above the mean adds."""

    low: float
    high: float
    mean: float
    scores: Floats

    def __call__(self, values: Any) -> Floats:
        # Clipping keeps a corpus's long chains from being extrapolated to.
        centred = np.clip(np.asarray(values, float), self.low, self.high) - self.mean
        return np.outer(np.where(np.isnan(centred), 0, centred), self.scores)

    def weighted(self, weights: Floats) -> "Slope":
        return Slope(self.low, self.high, self.mean, self.scores @ weights)


@dataclass(frozen=True)
class Levels:
    """For a cue that is a label. `scores` has a row a label."""

    labels: list[str]
    scores: Floats

    def __call__(self, values: Any) -> Floats:
        codes, distinct = pd.factorize(values)
        rows = [self.labels.index(label) if label in self.labels else -1 for label in distinct]
        # The added last row, all zeros, is for -1.
        return np.vstack([self.scores, np.zeros(self.scores.shape[1])])[[*rows, -1]][codes]

    def weighted(self, weights: Floats) -> "Levels":
        return Levels(self.labels, self.scores @ weights)


Term = Slope | Levels


@dataclass(frozen=True)
class CueModel:
    """Scores are centred, so an unknown cue, or a label that training lacked, counts as the training mean."""

    intercept: Floats
    terms: dict[str, Term]

    def __call__(self, cues: Cues) -> Floats:
        scores = np.tile(self.intercept, (row_count(cues), 1))
        for name, term in self.terms.items():
            if name in cues:
                scores += term(cues[name])
        return softmax(scores, axis=1)

    def written(self) -> dict[str, Any]:
        """As JSON can hold it."""
        cues = {name: asdict(term) | {"scores": term.scores.tolist()} for name, term in self.terms.items()}
        return {"intercept": self.intercept.tolist(), "cues": cues}

    @classmethod
    def read(cls, written: dict[str, Any]) -> "CueModel":
        terms: dict[str, Term] = {}
        for name, term in written["cues"].items():
            fields: dict[str, Any] = term | {"scores": np.array(term["scores"], float)}
            terms[name] = Levels(**fields) if "labels" in fields else Slope(**fields)
        return cls(np.array(written["intercept"], float), terms)


def _columns_of(cue: pd.Series) -> Term | None:
    """The term that gives a cue's columns of the design matrix. A cue that does not vary has none."""
    if pd.api.types.is_float_dtype(cue):
        known = cue.dropna().to_numpy(float)
        if not len(known) or known.min() == known.max():
            return None
        return Slope(known.min(), known.max(), known.mean(), np.array([1 / (SPREADS_PER_UNIT * known.std())]))
    codes, labels = pd.factorize(cue.to_numpy(object), sort=True)
    if len(labels) < 2:
        return None
    return Levels(list(labels), np.eye(len(labels)) - np.bincount(codes[codes >= 0]) / (codes >= 0).sum())


class Design:
    """The training cues as a matrix of centred numbers."""

    def __init__(self, cues: pd.DataFrame) -> None:
        self._terms = {str(name): term for name, cue in cues.items() if (term := _columns_of(cue))}
        blocks = [np.empty((len(cues), 0)), *(term(cues[name]) for name, term in self._terms.items())]
        self.matrix, self._ends = np.hstack(blocks), np.cumsum([1, *(block.shape[1] for block in blocks[1:])])

    def model(self, coefficients: Floats) -> CueModel:
        """From a row for the intercept and one for each column of the matrix."""
        intercept, *blocks = np.split(coefficients, self._ends[:-1])
        terms = zip(self._terms.items(), blocks, strict=True)
        return CueModel(intercept[0], {name: term.weighted(block) for (name, term), block in terms})


class Regression:
    """Newton's method: nested tuning needs about a thousand small fits, and each takes a few steps."""

    def __init__(self, cues: Floats, counts: Floats) -> None:
        self._cues = np.column_stack([np.ones(len(cues)), cues])
        self._counts, self._totals = counts, counts.sum(axis=1, keepdims=True)
        # Orthonormal contrasts drop the redundant form and leave the penalty the same for every form.
        self._contrasts = helmert(counts.shape[1])
        self._weights = np.zeros((len(self._contrasts), self._cues.shape[1]))

    def _log_shares(self, cues: Floats, weights: Floats) -> Floats:
        return log_softmax(cues @ weights.T @ self._contrasts, axis=1)

    def _loss(self, weights: Floats, log_shares: Floats, ridge: Floats) -> float:
        return (ridge * weights**2).sum() / 2 - (self._counts * log_shares).sum()

    def _descend(self, step: Floats, log_shares: Floats, ridge: Floats) -> Floats:
        """Halves the step until it does no harm, takes it, and gives the new log shares."""
        loss = self._loss(self._weights, log_shares, ridge)
        while True:
            weights = self._weights - step
            log_shares = self._log_shares(self._cues, weights)
            if not self._loss(weights, log_shares, ridge) > loss:
                self._weights = weights
                return log_shares
            step = step / 2

    def _curvature(self, shares: Floats, ridge: Floats) -> Floats:
        contrasts, (blocks, width) = self._contrasts, self._weights.shape
        means = shares @ contrasts.T
        hessian = np.zeros((blocks, width, blocks, width))
        for row, column in zip(*np.triu_indices(blocks), strict=True):
            covariance = shares @ (contrasts[row] * contrasts[column]) - means[:, row] * means[:, column]
            block = self._cues.T @ (self._cues * (covariance[:, None] * self._totals))
            hessian[row, :, column] = hessian[column, :, row] = block
        return hessian.reshape(blocks * width, -1) + np.diag(np.tile(ridge, blocks))

    def fit(self, penalty: float) -> "Regression":
        ridge = np.r_[INTERCEPT_PENALTY, np.full(self._cues.shape[1] - 1, penalty)]
        log_shares = self._log_shares(self._cues, self._weights)
        for _ in range(MAX_STEPS):
            shares = np.exp(log_shares)
            residuals = shares * self._totals - self._counts
            gradient = self._contrasts @ residuals.T @ self._cues + ridge * self._weights
            # Not SciPy's solver: its BLAS threads and NumPy's stall each other when calls alternate.
            step = np.linalg.solve(self._curvature(shares, ridge), gradient.ravel()).reshape(gradient.shape)
            if (step * gradient).sum() < TOLERANCE * self._totals.sum():
                self._weights = self._weights - step
                return self
            log_shares = self._descend(step, log_shares, ridge)
        raise RefvarError("The regression did not converge. Try fewer features.")

    def coefficients(self) -> Floats:
        """A row for the intercept and one for each cue, and a column a form."""
        return self._weights.T @ self._contrasts

    def predict(self, cues: Floats) -> Floats:
        return np.exp(self._log_shares(np.column_stack([np.ones(len(cues)), cues]), self._weights))


def folds_of(groups: Integers, folds: int, seed: int) -> Integers:
    """A fold for each row, with every group whole."""
    distinct, codes = np.unique(groups, return_inverse=True)
    return np.random.default_rng(seed).permutation(len(distinct))[codes] % folds


def best_penalty(cues: Floats, shares: Floats, groups: Integers, seed: int) -> float:
    folds = folds_of(groups, INNER_FOLDS, seed)
    if folds.max() == 0:
        return PENALTIES[1]
    errors = np.zeros(len(PENALTIES))
    for fold in np.unique(folds):
        held = folds == fold
        model = Regression(cues[~held], shares[~held])
        errors += [jsd(model.fit(penalty).predict(cues[held]), shares[held]).sum() for penalty in PENALTIES]
    return PENALTIES[int(errors.argmin())]
