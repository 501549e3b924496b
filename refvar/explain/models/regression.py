"""A mixed-effects logistic regression of one two-way choice, with a likelihood-ratio test of each fixed term."""

import io
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cached_property, partial
from math import ceil

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed
from scipy import sparse
from scipy.special import chdtrc
from threadpoolctl import threadpool_limits

from refvar.errors import RefvarError
from refvar.explain.models.design import Cells, Coding, Design, RandomEffect
from refvar.explain.models.formula import Term
from refvar.explain.models.laplace import Laplace, Start, curvature
from refvar.maths.divergence import Floats, Integers
from refvar.progress import tracked

# R's tolerance: what is left of a column after the earlier ones, as a share of its length.
ALIASED_BELOW = 1e-7
ZERO_BELOW = 1e-6

SAMPLE = 1_000

LOGISTIC_VARIANCE = np.pi**2 / 3
# A standard deviation of 0.01 log-odds. The search only approaches zero.
SINGULAR_BELOW = 1e-4
# A test needs only the height of the peak, which settles long before its place does.
TOLERANCE_OF_A_TEST = 1e-8

# A smaller model cannot fit better. If it seems to by more than this, a search stopped early.
ROUNDING = 0.01
MAX_WORKERS = 4
# Each model that is being fitted holds about 600 bytes a cell.
MAX_CELLS_AT_ONCE = 1_000_000

Terms = tuple[Term, ...]


class Span:
    """Of columns that depend on each other the earlier are `kept`, as in R."""

    def __init__(self, matrix: Floats) -> None:
        width = matrix.shape[1]
        # The triangle has the matrix's lengths and angles in far fewer rows.
        triangle = np.linalg.qr(matrix, mode="r")
        lengths = np.linalg.norm(triangle, axis=0)
        self._sizes = np.where(lengths > 0, lengths / np.sqrt(max(len(matrix), 1)), 1)
        columns = triangle / self._sizes
        self.kept: list[int] = []
        # For each column that was dropped, the weights of the columns that sum to zero.
        self._relations: dict[int, Floats] = {}
        for place, column in enumerate(columns.T):
            earlier = columns[:, self.kept]
            weights = np.linalg.lstsq(earlier, column)[0]
            if np.linalg.norm(column - earlier @ weights) > ALIASED_BELOW * np.linalg.norm(column):
                self.kept.append(place)
            else:
                self._relations[place] = np.zeros(width)
                self._relations[place][[*self.kept, place]] = [*-weights, 1]

    def aliases(self) -> dict[int, list[int]]:
        """Each dropped column, with the kept ones that it follows from. A column of zeros has none."""
        return {
            dropped: [place for place in self.kept if abs(weights[place]) > ZERO_BELOW]
            for dropped, weights in self._relations.items()
        }

    def free_directions(self) -> Floats:
        """Changes to the coefficients that change no row, a column each."""
        relations = np.reshape(list(self._relations.values()), (len(self._relations), len(self._sizes)))
        return (relations / self._sizes).T

    def can_estimate(self, combinations: Floats) -> np.ndarray:
        """For each row of weights, whether the matrix's rows decide that combination of coefficients."""
        change = np.abs(combinations @ self.free_directions()).sum(axis=1)
        return change <= ZERO_BELOW * (np.abs(combinations) @ (1 / self._sizes))


# Finds rows that the fixed effects predict perfectly, for which the best coefficients are infinite. That is so if
# some change to the coefficients moves those rows toward their outcome and moves no other row (Albert and Anderson
# 1984). A linear programme finds the change that moves the most rows.
def is_moved(matrix: Floats, direction: Floats) -> np.ndarray:
    """A separating direction moves each row by at least 1, or not at all."""
    return np.abs(matrix @ direction) > 0.5


def _best_direction(toward_outcome: Floats) -> Floats:
    """Each row scores how far it moves, up to 1, and none may move backward."""
    from scipy.optimize import linprog

    height, width = toward_outcome.shape
    solved = linprog(
        np.r_[np.zeros(width), -np.ones(height)],
        A_ub=sparse.hstack([sparse.csr_array(-toward_outcome), sparse.eye_array(height)]),
        b_ub=np.zeros(height),
        bounds=[(None, None)] * width + [(0, 1)] * height,
    )
    if not solved.success:
        raise RefvarError("The check for separation failed. Put the numbers on one scale, with scale(x).")
    return solved.x[:width]


def separating_direction(matrix: Floats, chosen: Integers, total: Integers) -> Floats:
    """All zeros if there is no separation. No column of `matrix` may be aliased."""
    # A row with both outcomes must stay put, which usually leaves no direction to try.
    must_stay = (chosen > 0) & (chosen < total)
    # Rows that cannot move within a sample cannot move at all, so a sample rules out most directions cheaply.
    for is_last in (False, True):
        staying = Span(matrix[must_stay])
        movable = np.flatnonzero(~staying.can_estimate(matrix))
        if not len(movable):
            break
        tried = movable if is_last else movable[:: ceil(len(movable) / SAMPLE)]
        free = staying.free_directions()
        free = free / np.abs(matrix[movable] @ free).max(axis=0)
        direction = free @ _best_direction(np.where(chosen[tried, None] > 0, 1, -1) * (matrix[tried] @ free))
        if len(tried) == len(movable):
            return direction if is_moved(matrix, direction).any() else np.zeros_like(direction)
        must_stay[tried] = ~is_moved(matrix[tried], direction)
    return np.zeros(matrix.shape[1])


@dataclass(frozen=True)
class Choice:
    """The data of a regression. `patterns` are the `cells` pooled over all but the fixed predictors."""

    coding: Coding
    cells: Cells
    patterns: Cells
    effects: list[RandomEffect]


class Regression:
    """Aliased columns are dropped, as in R. Separated cells are set aside: the likelihood's limit is that of the rest.

    A model `within` a larger one serves a test, and starts from that one's estimates. Any other has a `covariance`
    once `measure_curvature` has been called.
    """

    def __init__(self, choice: Choice, terms: list[Term], within: "Regression | None" = None) -> None:
        self.choice, patterns = choice, choice.patterns
        self.design = Design(terms, choice.coding, patterns.rows)
        self.columns = Span(self.design.matrix(patterns.rows))
        matrix = self._matrix(patterns.rows)
        self.direction = np.zeros(matrix.shape[1])
        if within is None or within.direction.any():
            self.direction = separating_direction(matrix, patterns.chosen, patterns.total)
        self.is_separated_pattern = is_moved(matrix, self.direction)
        self._fitted = Span(matrix[~self.is_separated_pattern])
        self.coefficients, self.covariance = np.zeros(self.rank), np.zeros((self.rank, self.rank))
        self.log_likelihood, self.converged, self.takes_variances_as_known = 0.0, True, False
        # What each random effect adds to the variance of the log-odds, and its variance in its own units.
        # Both are NaN for an effect that only separated cells could show.
        self.added_variances, self.variances = np.full((2, len(choice.effects)), np.nan)
        self._laplace: Laplace | None = None
        if not self.is_separated_pattern.all():
            self._fit(within)

    def _fit(self, within: "Regression | None") -> None:
        cells, kept = self.choice.cells, np.array(self._fitted.kept)
        matrix = self._matrix(cells.rows)
        rest = ~is_moved(matrix, self.direction)
        matrix = matrix[np.ix_(rest, kept)]
        effects = [effect.of_cells(rest) for effect in self.choice.effects]
        shown = [place for place, one in enumerate(effects) if one.multiplier.any() and np.ptp(one.groups)]
        fitted = partial(
            Laplace, matrix, [effects[place] for place in shown], cells.chosen[rest], cells.total[rest]
        )
        if within and not within.direction.any():
            fit = fitted(within._as_start, TOLERANCE_OF_A_TEST)
        else:
            fit = fitted()
            if (fit.variances < SINGULAR_BELOW).any():
                # A search can overshoot to zero and stay there, so it gets a second try from nearby.
                again = fitted(Start(matrix @ fit.coefficients, fit.variances))
                fit = max(fit, again, key=lambda one: one.log_likelihood)
        self.coefficients[kept], self.log_likelihood, self.converged = (
            fit.coefficients,
            fit.log_likelihood,
            fit.finished,
        )
        self.added_variances[shown] = np.where(fit.variances < SINGULAR_BELOW, 0, fit.variances)
        self.variances[shown] = self.added_variances[shown] / fit.slope_sizes**2
        if within is None:
            self._laplace = fit

    def measure_curvature(self) -> None:
        if self._laplace:
            found, kept = curvature(self._laplace), np.array(self._fitted.kept)
            self.covariance[np.ix_(kept, kept)] = found.covariance
            self.converged, self.takes_variances_as_known = found.is_at_peak, found.takes_variances_as_known
            # GPBoost's copy of the data is large.
            self._laplace = None

    @cached_property
    def _as_start(self) -> Start:
        return Start(self._matrix(self.choice.cells.rows) @ self.coefficients, self.added_variances)

    def _matrix(self, rows: pd.DataFrame) -> Floats:
        return self.design.matrix(rows)[:, self.columns.kept]

    @property
    def rank(self) -> int:
        return len(self.columns.kept)

    @property
    def is_singular(self) -> bool:
        return bool((self.variances == 0).any())

    def estimate(self, weights: Floats) -> tuple[float, float] | None:
        """A combination of the design's coefficients, with its standard error. None if separation leaves it open."""
        weights = weights[self.columns.kept]
        if not self._fitted.can_estimate(weights[None])[0]:
            return None
        return float(weights @ self.coefficients), float(np.sqrt(weights @ self.covariance @ weights))

    def log_odds(self, rows: pd.DataFrame) -> tuple[Floats, Floats]:
        """For a typical group, with each row's part of the model matrix. NaN for a row that the data do not decide."""
        whole = self.design.matrix(rows)
        matrix = whole[:, self.columns.kept]
        moved = matrix @ self.direction
        limit = np.where(np.abs(moved) > 1e-6, np.copysign(np.inf, moved), np.nan)
        log_odds = np.where(self._fitted.can_estimate(matrix), matrix @ self.coefficients, limit)
        return np.where(self.columns.can_estimate(whole), log_odds, np.nan), np.nan_to_num(matrix)

    def r_squared(self) -> tuple[float, float]:
        """Marginal and conditional, on the scale of log-odds (Nakagawa and Schielzeth 2013; Johnson 2014)."""
        patterns, rest = self.choice.patterns, ~self.is_separated_pattern
        if not rest.any():
            return np.nan, np.nan
        log_odds = self._matrix(patterns.rows)[rest] @ self.coefficients
        fixed, random = (
            float(np.cov(log_odds, fweights=patterns.total[rest])),
            np.nansum(self.added_variances),
        )
        whole = fixed + random + LOGISTIC_VARIANCE
        return fixed / whole, (fixed + random) / whole

    def variance_inflation(self) -> dict[Term, tuple[float, int]]:
        """Each term's generalised variance inflation factor (Fox and Monette 1992), and its number of columns."""
        places = self._fitted.kept[1:]
        terms = [self.design.column_terms[self.columns.kept[place]] for place in places]
        covariance = self.covariance[np.ix_(places, places)]

        def log_volume(chosen: np.ndarray) -> float:
            return np.linalg.slogdet(covariance[np.ix_(chosen, chosen)])[1]

        inflation = {}
        for term in dict.fromkeys(terms) if np.isfinite(covariance).all() else ():
            own = np.array([other == term for other in terms])
            inflation[term] = (
                np.exp(log_volume(own) + log_volume(~own) - log_volume(own | ~own)),
                int(own.sum()),
            )
        return inflation


@dataclass(frozen=True)
class TermTest:
    chi_squared: float
    df: int
    p: float
    converged: bool


def _compared(terms: list[Term], tested: Term) -> tuple[Terms, Terms]:
    """The model with the term and without it. Both lack the interactions that contain it (a type II test)."""
    with_it = tuple(term for term in terms if not set(term) > set(tested))
    return with_it, tuple(term for term in with_it if term != tested)


def _with_smaller_models(choice: Choice, terms: list[Term], smaller: list[Terms]) -> dict[Terms, Regression]:
    # The bar is shown from the first fit on, and moves as each job ends.
    bar = tracked(range(len(smaller) + 2), "Models")
    next(bar)
    full = Regression(choice, terms)
    jobs = [
        delayed(full.measure_curvature)(),
        *(delayed(Regression)(choice, list(some), full) for some in smaller),
    ]
    workers = min(cpu_count(), MAX_WORKERS, max(1, MAX_CELLS_AT_ONCE // len(choice.cells.total)))
    # GPBoost releases the interpreter while it fits.
    done = Parallel(workers, backend="threading", return_as="generator")(jobs)
    _, *fits = (result for _, result in zip(bar, done, strict=True))
    return {tuple(terms): full, **dict(zip(smaller, fits, strict=True))}


def fit_and_test(choice: Choice, terms: list[Term]) -> tuple[Regression, dict[Term, TermTest]]:
    comparisons = {term: _compared(terms, term) for term in terms[1:]}
    needed = dict.fromkeys(some for pair in comparisons.values() for some in pair if some != tuple(terms))
    # GPBoost reports on standard output, where our tables go.
    with redirect_stdout(io.StringIO()), threadpool_limits(1, "blas"):
        models = _with_smaller_models(choice, terms, list(needed))
    tests = {}
    for term, pair in comparisons.items():
        with_it, without = (models[model] for model in pair)
        gain, df = with_it.log_likelihood - without.log_likelihood, with_it.rank - without.rank
        chi_squared = max(2 * gain, 0) if df > 0 else np.nan
        converged = with_it.converged and without.converged and gain > -ROUNDING
        tests[term] = TermTest(chi_squared, df, float(chdtrc(df, chi_squared)), converged)
    return models[tuple(terms)], tests
