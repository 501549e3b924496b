"""Maximum likelihood by the Laplace approximation, as in glmer, with its exact gradient.

A row's log-odds are X b + offset + Z L u, where u is standard normal and L L' is the covariance of the random effects.
The parameters are b and the lower triangle of each block of L. Nothing bounds them: a singular fit has a zero in L.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from refvar.explain.models.precision import Layout, Precision, sums
from refvar.maths.divergence import Floats, Integers

MAX_STEPS, MAX_INNER_STEPS, MAX_HALVINGS = 1_000, 200, 30
# The first steps measure the curvature. Later ones update it, by the method of BFGS.
MEASURED_STEPS = 3
LONGEST_STEP = 2
STARTING_DEVIATION = 0.7
# The search ends when a step could add no more than this to the log-likelihood.
GAIN_LEFT = 1e-8
# A search that can find no better step has converged if no more than this seemed to be left.
MAX_GAIN_LEFT = 0.005
MODE_TOLERANCE, ROUNDING = 1e-9, 1e-14
DIFFERENCE_STEP = 1e-4
# A curvature below this means that the data do not decide that combination of variances.
FLAT_BELOW = 1e-2


@dataclass(frozen=True)
class Fit:
    # That of single rows, without the binomial coefficients.
    log_likelihood: float
    converged: bool
    coefficients: Floats
    covariance: Floats
    # For each block: the covariance of its effects; and for each group, their conditional modes and deviations.
    group_covariances: list[Floats]
    group_effects: list[Floats]
    group_errors: list[Floats]


def _whitening(matrix: Floats, total: Integers) -> Floats:
    """Makes the columns uncorrelated and of one size, so that the search is short whatever their units."""
    return np.linalg.inv(np.linalg.qr(matrix * np.sqrt(total / total.sum())[:, None], mode="r"))


class Laplace:
    """No column of `matrix`, or of a block, is aliased. A block is a group for each row, and its correlated columns."""

    def __init__(
        self,
        matrix: Floats,
        chosen: Integers,
        total: Integers,
        offset: Floats,
        blocks: list[tuple[Integers, Floats]],
    ) -> None:
        self.chosen, self.total, self.offset, self.blocks = (
            chosen.astype(float),
            total.astype(float),
            offset,
            blocks,
        )
        self.to_coefficients = _whitening(matrix, total)
        self.x = matrix @ self.to_coefficients
        self._lay_out_blocks()
        self.modes = np.zeros(self.layout.first_count + self.layout.other_count)
        self.precision: Precision | None = None

    def _lay_out_blocks(self) -> None:
        """Blocks with the same groups stand together, and the grouping with the most effects comes first."""
        by_groups: dict[bytes, list[int]] = {}
        for place, (groups, _) in enumerate(self.blocks):
            by_groups.setdefault(groups.tobytes(), []).append(place)
        groupings = [
            (
                np.unique(self.blocks[own[0]][0], return_inverse=True)[1],
                sum(self.blocks[at][1].shape[1] for at in own),
                own,
            )
            for own in by_groups.values()
        ]
        groupings.sort(key=lambda one: -(one[0].max() + 1) * one[1])
        # A model without random effects gets one that is always zero.
        groupings = groupings or [(np.zeros(len(self.x), dtype=np.int64), 1, [])]
        width, others, count = sum(one[1] for one in groupings), np.zeros((len(self.x), 0), dtype=np.int64), 0
        for groups, own_width, _ in groupings[1:]:
            others = np.hstack([others, count + groups[:, None] * own_width + np.arange(own_width)])
            count += (groups.max() + 1) * own_width
        self.layout = Layout(groupings[0][0], groupings[0][1], others)
        self.z, self.to_effects = np.zeros((len(self.x), width)), np.zeros((width, width))
        self.columns_of: dict[int, slice] = {}
        is_free, start = np.zeros((width, width), dtype=bool), 0
        for place in (place for _, _, own in groupings for place in own):
            columns = self.blocks[place][1]
            self.columns_of[place] = own = slice(start, start := start + columns.shape[1])
            self.to_effects[own, own] = _whitening(columns, self.total)
            self.z[:, own], is_free[own, own] = columns @ self.to_effects[own, own], True
        self.free = np.nonzero(np.tril(is_free))

    def _root(self, parameters: Floats) -> Floats:
        root = np.zeros_like(self.to_effects)
        root[self.free] = parameters[self.x.shape[1] :]
        return root

    def _by_row(self, effects: Floats) -> Floats:
        return np.einsum("ik,ik->i", self.m, effects[self.layout.places])

    def _by_effect(self, rows: Floats) -> Floats:
        return sums(self.layout.places, self.m * rows[:, None], len(self.modes))

    def _penalised_loss(self, log_odds: Floats, modes: Floats) -> float:
        softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
        return float(self.total @ softplus - self.chosen @ log_odds + modes @ modes / 2)

    def loss(self, parameters: Floats) -> float:
        """The negative log-likelihood. It first finds the modes of u, from where they were."""
        self.m = self.z @ self._root(parameters)
        log_odds = self.x @ parameters[: self.x.shape[1]] + self.offset + self._by_row(self.modes)
        value, precision, sizes = self._penalised_loss(log_odds, self.modes), self.precision, [np.inf, np.inf]
        for _ in range(MAX_INNER_STEPS):
            self.chances = expit(log_odds)
            self.weights = self.total * self.chances * (1 - self.chances)
            is_last = sizes[-1] < MODE_TOLERANCE
            # An earlier precision serves for as long as the steps shrink fast.
            if precision is None or is_last or sizes[-1] > sizes[-2] / 4:
                precision = Precision(self.layout, self.m, self.weights)
            if is_last:
                self.precision = precision
                return value + precision.log_determinant / 2
            step = precision.solve(self._by_effect(self.chosen - self.total * self.chances) - self.modes)
            moved = self._by_row(step)
            sizes.append(np.abs(step).max())
            for halvings in range(MAX_HALVINGS):
                tried = self._penalised_loss(log_odds + moved, self.modes + step)
                if tried <= value + 100 * ROUNDING * abs(value):
                    value, log_odds, self.modes = tried, log_odds + moved, self.modes + step
                    precision = None if halvings else precision
                    break
                step, moved = step / 2, moved / 2
        self.modes, self.precision = np.zeros_like(self.modes), None
        return np.inf

    def gradient(self) -> Floats:
        """At the parameters of the last loss. The determinant depends on them directly, and through the weights."""
        assert self.precision
        residuals, places = self.chosen - self.total * self.chances, self.layout.places
        inverse_m = np.einsum("ijk,ik->ij", self.precision.inverse_by_row(), self.m)
        through_weights = self.weights * (0.5 - self.chances) * np.einsum("ij,ij->i", inverse_m, self.m)
        through_modes = self.precision.solve(self._by_effect(through_weights))
        by_log_odds = through_weights - self.weights * self._by_row(through_modes) - residuals
        by_m = (
            by_log_odds[:, None] * self.modes[places]
            + residuals[:, None] * through_modes[places]
            + self.weights[:, None] * inverse_m
        )
        return np.concatenate([by_log_odds @ self.x, (self.z.T @ by_m)[self.free]])

    def _rough_curvature(self) -> Floats:
        """The average information, which is exact without random effects, and never negative."""
        assert self.precision
        moves = np.hstack([self.x, self.z[:, self.free[0]] * self.modes[self.layout.places[:, self.free[1]]]])
        weighted = moves.T * self.weights
        absorbed = [self._by_row(self.precision.solve(self._by_effect(one))) for one in weighted]
        curvature = weighted @ (moves - np.transpose(absorbed))
        # Effects that are all near zero say nothing of their variance's curvature.
        return (curvature + curvature.T) / 2 + np.diag(
            np.r_[np.full(self.x.shape[1], 1e-8), np.ones(len(self.free[0]))]
        )

    def _search(self) -> tuple[Floats, float, bool]:
        """The best parameters, their loss, and whether the search came to its end."""
        crude = np.log((self.chosen + 0.5) / (self.total - self.chosen + 0.5)) - self.offset
        here = np.r_[
            crude * self.total @ self.x / self.total.sum(), STARTING_DEVIATION * np.equal(*self.free)
        ]
        value, gains = self.loss(here), [np.inf]
        if not np.isfinite(value):
            return here, value, False
        gradient = self.gradient()
        for number in range(MAX_STEPS):
            if number < MEASURED_STEPS or not self.blocks:
                inverse = np.linalg.inv(self._rough_curvature())
            step = -inverse @ gradient
            gains.append(float(-gradient @ step / 2))
            if max(gains[-2:]) < GAIN_LEFT:
                return here, value, True
            step /= max(1, np.abs(step).max() / LONGEST_STEP)
            for _ in range(MAX_HALVINGS):
                if (tried := self.loss(here + step)) <= value + gradient @ step / 1e4 + ROUNDING * abs(value):
                    break
                step /= 2
            else:
                return here, self.loss(here), gains[-1] < MAX_GAIN_LEFT
            here, value, change = here + step, tried, (new_gradient := self.gradient()) - gradient
            gradient, bend = new_gradient, step @ change
            if bend > 1e-8 * np.linalg.norm(step) * np.linalg.norm(change):
                kept = np.eye(len(here)) - np.outer(step, change) / bend
                inverse = kept @ inverse @ kept.T + np.outer(step, step) / bend
            else:
                # The loss is not convex along this step, so the next may be longer.
                inverse = inverse + np.outer(step, step) / max(-gradient @ step, GAIN_LEFT)
        return here, value, False

    def _covariance(self, best: Floats) -> np.ndarray | None:
        """From the Hessian over all parameters, as in glmer. None if they are at no peak."""
        width, gradient = self.x.shape[1], self.gradient()
        if not self.blocks:
            return np.linalg.inv(self._rough_curvature())
        rows = []
        for step in np.eye(len(best)) * DIFFERENCE_STEP:
            if not np.isfinite(self.loss(best + step)):
                return None
            rows.append((self.gradient() - gradient) / DIFFERENCE_STEP)
        hessian = (np.array(rows) + np.transpose(rows)) / 2
        if np.linalg.eigvalsh(hessian[:width, :width])[0] <= 0:
            return None
        given_variances = np.linalg.inv(hessian[:width, :width])
        follows = given_variances @ hessian[:width, width:]
        sizes, directions = np.linalg.eigh(hessian[width:, width:] - hessian[width:, :width] @ follows)
        moved = follows @ directions[:, sizes > FLAT_BELOW]
        return given_variances + moved / sizes[sizes > FLAT_BELOW] @ moved.T

    def fit(self, *, needs_errors: bool) -> Fit:
        best, value, converged = self._search()
        root, width = self.to_effects @ self._root(best), self.x.shape[1]
        covariance, covariances, effects, errors = np.full((width, width), np.nan), [], [], []
        if converged and needs_errors:
            assert self.precision
            inverse = self.precision.inverse_by_row()
        for place, (groups, _) in enumerate(self.blocks):
            own = self.columns_of[place]
            covariances.append(root[own, own] @ root[own, own].T)
            effects.append(np.zeros((groups.max() + 1, own.stop - own.start)))
            errors.append(effects[-1] + np.sqrt(np.diag(covariances[-1])))
            effects[-1][groups] = self.modes[self.layout.places[:, own]] @ root[own, own].T
            if converged and needs_errors:
                errors[-1][groups] = (
                    np.einsum("aj,ijk,ak->ia", root[own, own], inverse[:, own, own], root[own, own]) ** 0.5
                )
        if converged and needs_errors:
            found = self._covariance(best)
            converged = found is not None
            covariance = (
                covariance if found is None else self.to_coefficients @ found @ self.to_coefficients.T
            )
        return Fit(
            -value, converged, self.to_coefficients @ best[:width], covariance, covariances, effects, errors
        )
