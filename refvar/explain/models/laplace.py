"""Maximum likelihood by the Laplace approximation, as in glmer, with standard errors. GPBoost does the fitting."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.special import expit, gammaln

from refvar.errors import RefvarError
from refvar.explain.models.design import RandomEffect
from refvar.maths.divergence import Floats, Integers

OPTIMISER = {"m_lbfgs": 20, "maxit": 1000}
TOLERANCE = 1e-10
RAN_OUT_OF_ITERATIONS = 1
# GPBoost searches on the log scale, so it never reaches a variance of zero, and cannot leave one that is near it.
ZERO_VARIANCE = 1e-20
LEAST_STARTING_VARIANCE = 0.05

# Steps are about a thirtieth of a standard error: small against the curve, and large against rounding.
COEFFICIENT_STEP = 0.03
DEVIATION_STEP = 0.003
# The whole Hessian needs a likelihood for each pair of parameters. Past this many cells in all, it takes minutes.
MAX_CELLS_EVALUATED = 30_000_000
# A second difference smaller than this is rounding: the data do not decide that combination of parameters.
FLAT_BELOW = 1e-9
# A fit has converged if moving on could add no more than this to its log-likelihood.
MAX_GAIN_LEFT = 0.005


@dataclass(frozen=True)
class Start:
    """Where a search begins: each cell's log-odds, and the variances."""

    log_odds: Floats
    variances: Floats


class Laplace:
    """One fitted model. The first column of `matrix` is the intercept, and none is aliased.

    Slopes are scaled to a mean square of 1 and `variances` are theirs, so each is what it adds to the log-odds.
    """

    def __init__(
        self,
        matrix: Floats,
        effects: list[RandomEffect],
        chosen: Integers,
        total: Integers,
        start: Start | None = None,
        tolerance: float = TOLERANCE,
    ) -> None:
        self.matrix, self.effects, self.total = matrix, effects, total
        self.slope_sizes = np.sqrt([np.average(one.multiplier**2, weights=total) for one in effects])
        self._shares = chosen / total
        # Without the binomial coefficients, a tally has the likelihood of its rows.
        self._orderings = (gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1)).sum()
        # GPBoost lists the variances of intercepts before those of slopes.
        self._order = np.argsort([not effect.is_intercept for effect in effects], kind="stable")
        self._model = self._new_model()
        self._fit(start, tolerance)

    def _new_model(self) -> Any:
        import gpboost

        # Each thread must ask for GPBoost's messages to go through Python, where they can be silenced.
        gpboost.basic._LIB.LGBM_RegisterLogCallback(gpboost.basic._LIB.callback)
        options: dict[str, Any] = {"num_data": len(self.total)}
        if self.effects:
            # Each intercept has a column of groups. A slope has its own too, whose intercept is dropped.
            ordered = [self.effects[place] for place in self._order]
            options = {"group_data": np.column_stack([effect.groups for effect in ordered])}
            if slopes := [place for place, effect in enumerate(ordered) if not effect.is_intercept]:
                sizes = self.slope_sizes[self._order]
                options |= {
                    "group_rand_coef_data": np.column_stack(
                        [ordered[i].multiplier / sizes[i] for i in slopes]
                    ),
                    "ind_effect_group_rand_coef": [place + 1 for place in slopes],
                    "drop_intercept_group_rand_effect": [not effect.is_intercept for effect in ordered],
                }
        return gpboost.GPModel(
            likelihood="binomial_logit",
            weights=self.total.astype(float),
            # The default for crossed groups is a random approximation.
            matrix_inversion_method="cholesky",
            num_parallel_threads=1,
            free_raw_data=True,
            **options,
        )

    def _fit(self, start: Start | None, tolerance: float) -> None:
        from gpboost.basic import GPBoostError

        # Uncorrelated columns of one size make the search short, whatever the predictors' units.
        weights = self.total / self.total.sum()
        triangle = np.linalg.qr(self.matrix * np.sqrt(weights)[:, None], mode="r")
        to_coefficients = np.linalg.inv(triangle) * np.sign(np.diag(triangle))
        columns = self.matrix @ to_coefficients
        columns[:, 0] = 1
        settings: dict[str, Any] = OPTIMISER | {"delta_rel_conv": tolerance}
        if start:
            settings["init_coef"] = (weights * start.log_odds) @ columns
            if self.effects:
                settings["init_cov_pars"] = np.maximum(start.variances, LEAST_STARTING_VARIANCE)[self._order]
        try:
            self._model.fit(self._shares, columns, params=settings)
        except GPBoostError as error:
            raise RefvarError(
                f"The model could not be fitted. Try a simpler one. GPBoost said: {error}"
            ) from error
        self.coefficients: Floats = to_coefficients @ np.ravel(self._model.get_coef(format_pandas=False))
        self.variances: Floats = np.zeros(len(self.effects))
        self.variances[self._order] = np.ravel(self._model.get_cov_pars(format_pandas=False))[
            : len(self.effects)
        ]
        self.log_likelihood = float(-self._model.get_current_neg_log_likelihood() - self._orderings)
        self.finished = self._model._get_convergence_status() != RAN_OUT_OF_ITERATIONS

    def log_likelihood_at(self, coefficients: Floats, variances: Floats) -> float:
        listed = np.maximum(variances[self._order] if self.effects else [0], ZERO_VARIANCE)
        found = self._model.neg_log_likelihood(listed, self._shares, self.matrix @ coefficients)
        return float(-found - self._orderings)

    def information_given_variances(self) -> Floats:
        """The inverse of the coefficients' covariance if the variances were known: lme4's RX, squared."""
        log_odds = self.matrix @ self.coefficients
        if self.effects:
            # GPBoost gives each cell's own part of each effect; a slope's is still to be multiplied.
            modes = self._model.predict_training_data_random_effects().to_numpy()
            for mode, place in zip(modes.T, self._order, strict=True):
                log_odds += mode * self.effects[place].multiplier / self.slope_sizes[place]
        root_weights = np.sqrt(self.total * expit(log_odds) * expit(-log_odds))
        fixed = self.matrix * root_weights[:, None]
        if not self.effects:
            return fixed.T @ fixed
        spreads, cells = np.sqrt(self.variances) / self.slope_sizes, np.arange(len(fixed))
        random = sparse.hstack(
            [
                sparse.csc_array((root_weights * effect.multiplier * spread, (cells, effect.groups)))
                for effect, spread in zip(self.effects, spreads, strict=True)
            ]
        )
        shared = random.T @ fixed
        among_groups = (random.T @ random + sparse.eye_array(random.shape[1])).tocsc()
        # The matrix is symmetric and positive definite, so pivoting would only fill it in.
        factors = splu(among_groups, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        return fixed.T @ fixed - shared.T @ factors.solve(shared)


@dataclass(frozen=True)
class Curvature:
    covariance: Floats
    is_at_peak: bool
    # If so, the covariance leaves out the uncertainty of the variances, and is a little too small.
    takes_variances_as_known: bool


def _is_positive_definite(matrix: Floats, least: float = 0) -> bool:
    return bool(np.isfinite(matrix).all() and (np.linalg.eigvalsh(matrix) > least).all())


def curvature(fit: Laplace) -> Curvature:
    """By finite differences over the coefficients and the standard deviations, as glmer does."""
    given_variances = np.linalg.pinv(fit.information_given_variances(), rcond=0, hermitian=True).astype(float)
    if not _is_positive_definite(given_variances):
        return Curvature(np.full_like(given_variances, np.nan), False, False)
    width, size = len(given_variances), len(given_variances) + len(fit.variances)
    coefficient_steps = np.linalg.cholesky(given_variances) * COEFFICIENT_STEP

    def loss(steps: Floats) -> float:
        deviations = np.sqrt(fit.variances) + DEVIATION_STEP * steps[width:]
        return -fit.log_likelihood_at(fit.coefficients + coefficient_steps @ steps[:width], deviations**2)

    unit = np.eye(size)
    here = loss(np.zeros(size))
    ahead, behind = (np.array([loss(sign * step) - here for step in unit]) for sign in (1, -1))
    gradient, hessian = (ahead - behind) / 2, np.diag(ahead + behind)
    is_whole = bool(fit.effects) and size**2 / 2 * len(fit.total) <= MAX_CELLS_EVALUATED
    if is_whole:
        for i, j in combinations(range(size), 2):
            hessian[i, j] = hessian[j, i] = loss(unit[i] + unit[j]) - here - ahead[i] - ahead[j]
    else:
        # The steps were chosen to make this so, and differences of a huge likelihood are mostly rounding.
        hessian[:width, :width] = np.eye(width) * COEFFICIENT_STEP**2
    if not _is_positive_definite(hessian, FLAT_BELOW):
        return Curvature(given_variances, False, bool(fit.effects))
    inverse = np.linalg.inv(hessian)
    return Curvature(
        coefficient_steps @ inverse[:width, :width] @ coefficient_steps.T,
        fit.finished and bool(gradient @ inverse @ gradient / 2 <= MAX_GAIN_LEFT),
        bool(fit.effects) and not is_whole,
    )
