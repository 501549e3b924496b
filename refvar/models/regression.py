"""Multinomial ridge regression on counts of answers, with its penalty chosen on held-out texts."""

import numpy as np
from scipy.linalg import helmert
from scipy.special import log_softmax

from refvar.errors import RefvarError
from refvar.maths.divergence import Floats, Integers, jsd

# Strongest first, since each fit starts from the one before. A slot has weight 1.
PENALTIES = (9.0, 3.0, 1.0, 1 / 3)
INNER_FOLDS = 4
# Just enough to keep the intercept finite for a form that nobody chose.
INTERCEPT_PENALTY = 1e-3
MAX_STEPS = 100
TOLERANCE = 1e-4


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
