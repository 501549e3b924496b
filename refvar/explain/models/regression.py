"""A mixed-effects logistic regression of one two-way choice, with a likelihood-ratio test of each fixed term."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc
from threadpoolctl import threadpool_limits

from refvar.explain.models.design import Cells, Coding, Design
from refvar.explain.models.estimability import Span, is_moved, separating_direction
from refvar.explain.models.formula import INTERCEPT, Predictor, Term
from refvar.explain.models.laplace import Laplace
from refvar.explain.models.random_effects import RandomBlock
from refvar.maths.divergence import Floats
from refvar.progress import tracked

LOGISTIC_VARIANCE = np.pi**2 / 3
# A standard deviation of 0.01 log-odds.
SINGULAR_BELOW = 1e-4
# And one of 30.
BOUNDLESS_FROM = 900
# A smaller model cannot fit better. If it seems to by more than this, a search stopped early.
ROUNDING = 0.01

Terms = tuple[Term, ...]


@dataclass(frozen=True)
class Choice:
    """The data of a regression. `patterns` are the `cells` pooled over all but the fixed predictors."""

    coding: Coding
    cells: Cells
    patterns: Cells
    blocks: list[RandomBlock]
    offsets: Sequence[Predictor] = ()

    def offset(self, rows: pd.DataFrame) -> Floats:
        return sum((one.unscaled_values(rows) for one in self.offsets), np.zeros(len(rows)))


class Regression:
    """Aliased columns are dropped, as in R. Separated cells are set aside: the likelihood's limit is that of the rest.

    It has its estimates once `fit` has been called. A model `within` a larger one serves only a test.
    """

    def __init__(
        self,
        choice: Choice,
        terms: list[Term],
        within: "Regression | None" = None,
        *,
        needs_errors: bool = True,
    ) -> None:
        self.choice, self._needs_errors, patterns = choice, needs_errors and within is None, choice.patterns
        self.design = Design(terms, choice.coding, patterns.rows)
        self.columns = Span(self.design.matrix(patterns.rows))
        matrix = self.matrix(patterns.rows)
        self.direction = np.zeros(matrix.shape[1])
        if within is None or within.direction.any():
            self.direction = separating_direction(matrix, patterns.chosen, patterns.total)
        self.is_separated_pattern = is_moved(matrix, self.direction)
        self.is_fitted_cell = ~is_moved(self.matrix(choice.cells.rows), self.direction)
        self._fitted = Span(matrix[~self.is_separated_pattern])
        self.coefficients, self.covariance = np.zeros(self.rank), np.zeros((self.rank, self.rank))
        self.log_likelihood, self.converged = 0.0, True
        # For each block. The covariance is NaN for an effect that only separated cells could show.
        self.group_covariances = [np.full((len(one.effects),) * 2, np.nan) for one in choice.blocks]
        self.group_effects = [np.zeros((one.groups.max() + 1, len(one.effects))) for one in choice.blocks]
        self.group_errors = [np.zeros_like(one) for one in self.group_effects]
        self._shown = {
            place: columns
            for place, block in enumerate(choice.blocks)
            if len(np.unique(block.groups[self.is_fitted_cell])) > 1
            and (columns := Span(block.matrix[self.is_fitted_cell]).kept)
        }

    def fit(self) -> None:
        cells, blocks, rest, kept = (
            self.choice.cells,
            self.choice.blocks,
            self.is_fitted_cell,
            self._fitted.kept,
        )
        if not kept:
            return
        fit = Laplace(
            self.matrix(cells.rows)[rest][:, kept],
            cells.chosen[rest],
            cells.total[rest],
            self.choice.offset(cells.rows)[rest],
            [(blocks[at].groups[rest], blocks[at].matrix[rest][:, own]) for at, own in self._shown.items()],
        ).fit(needs_errors=self._needs_errors)
        self.coefficients[kept], self.covariance[np.ix_(kept, kept)] = fit.coefficients, fit.covariance
        for (place, own), covariance, effects, errors in zip(
            self._shown.items(), fit.group_covariances, fit.group_effects, fit.group_errors, strict=True
        ):
            is_real = np.diag(covariance) * self.mean_squares(place)[own] >= SINGULAR_BELOW
            self.group_covariances[place][np.ix_(own, own)] = covariance * np.outer(is_real, is_real)
            self.group_effects[place][: len(effects), own] = effects * is_real
            self.group_errors[place][: len(errors), own] = errors * is_real
        self.log_likelihood, self.converged = (
            fit.log_likelihood,
            fit.converged and self.boundless_block() is None,
        )

    def added_variances(self, block: int) -> Floats:
        """What each of a block's effects adds to the variance of the log-odds."""
        return np.diag(self.group_covariances[block]) * self.mean_squares(block)

    def spread(self, block: int) -> float:
        """What a whole block adds to the variance of a row's log-odds, on average."""
        matrix, rest = self.choice.blocks[block].matrix, self.is_fitted_cell
        by_cell = (matrix @ np.nan_to_num(self.group_covariances[block]) * matrix).sum(axis=1)
        return float(np.average(by_cell[rest], weights=self.choice.cells.total[rest]))

    def boundless_block(self) -> RandomBlock | None:
        """One whose groups predict the outcome so well that the approximation breaks down."""
        places = [place for place in self._shown if self.spread(place) > BOUNDLESS_FROM]
        return self.choice.blocks[places[0]] if places else None

    def matrix(self, rows: pd.DataFrame) -> Floats:
        return self.design.matrix(rows)[:, self.columns.kept]

    @property
    def rank(self) -> int:
        return len(self.columns.kept)

    @property
    def parameters(self) -> int:
        return self.rank + sum(block.parameters for block in self.choice.blocks)

    def mean_squares(self, block: int) -> Floats:
        return np.average(self.choice.blocks[block].matrix ** 2, axis=0, weights=self.choice.cells.total)

    def singular_blocks(self) -> list[int]:
        """Those in which an effect, or a combination of effects, does not vary."""
        singular = []
        for place, own in self._shown.items():
            # In columns that are uncorrelated and of one size, so that it does not matter where a number has its zero.
            matrix, total = self.choice.blocks[place].matrix[:, own], self.choice.cells.total
            triangle = np.linalg.qr(matrix * np.sqrt(total / total.sum())[:, None]).R
            scaled = triangle @ self.group_covariances[place][np.ix_(own, own)] @ triangle.T
            singular += [place] * bool(np.linalg.eigvalsh(scaled)[0] < SINGULAR_BELOW)
        return singular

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
        finite = matrix @ self.coefficients + self.choice.offset(rows)
        log_odds = np.where(self._fitted.can_estimate(matrix), finite, limit)
        return np.where(self.columns.can_estimate(whole), log_odds, np.nan), np.nan_to_num(matrix)

    def r_squared(self) -> tuple[float, float]:
        """Marginal and conditional, on the scale of log-odds (Nakagawa and Schielzeth 2013; Johnson 2014)."""
        cells, rest = self.choice.cells, self.is_fitted_cell
        fixed = float(np.cov(self.matrix(cells.rows)[rest] @ self.coefficients, fweights=cells.total[rest]))
        random = sum(map(self.spread, range(len(self.choice.blocks))))
        whole = fixed + random + LOGISTIC_VARIANCE
        return fixed / whole, (fixed + random) / whole

    def variance_inflation(self) -> dict[Term, tuple[float, int]]:
        """Each term's generalised variance inflation factor (Fox and Monette 1992), and its number of columns."""
        places = self._fitted.kept[1:] if INTERCEPT in self.design.terms else []
        terms = [self.design.column_terms[self.columns.kept[place]] for place in places]
        covariance = self.covariance[np.ix_(places, places)]

        def log_volume(chosen: np.ndarray) -> float:
            return np.linalg.slogdet(covariance[np.ix_(chosen, chosen)])[1]

        inflation = {}
        for term in dict.fromkeys(terms):
            own = np.array([other == term for other in terms])
            inflation[term] = (
                np.exp(log_volume(own) + log_volume(~own) - log_volume(own | ~own)),
                int(own.sum()),
            )
        return inflation


def fit_all(models: Sequence[Regression]) -> None:
    # The matrices are too small for threads to pay, and one thread always adds in one order.
    with threadpool_limits(1, "blas"):
        for model in tracked(models, "Models"):
            model.fit()


@dataclass(frozen=True)
class RatioTest:
    chi_squared: float
    df: int
    p: float
    converged: bool

    @classmethod
    def of(cls, larger: Regression, smaller: Regression) -> "RatioTest":
        gain, df = larger.log_likelihood - smaller.log_likelihood, larger.parameters - smaller.parameters
        converged = larger.converged and smaller.converged and gain > -ROUNDING
        chi_squared = max(2 * gain, 0) if df > 0 and converged else np.nan
        return cls(chi_squared, df, float(chdtrc(df, chi_squared)), converged)


def compared_terms(terms: list[Term], tested: Term, coding: Coding) -> tuple[Terms, Terms]:
    """The model with the term and without it. Both lack the interactions that contain it (a type II test)."""
    # A factor with a column for each value only stands in for the intercept.
    if INTERCEPT not in terms and any(all(map(coding.is_factor, term)) for term in terms):
        terms = [INTERCEPT, *terms]
    with_it = tuple(term for term in terms if not set(term) > set(tested))
    return with_it, tuple(term for term in with_it if term != tested)


def fit_and_test(full: Regression, *others: Regression) -> dict[Term, RatioTest]:
    """Fits all these, and tests each term of `full`. The only term of a model without an intercept has no test."""
    choice, terms = full.choice, full.design.terms
    pairs = {term: compared_terms(terms, term, choice.coding) for term in terms if term != INTERCEPT}
    pairs = {term: pair for term, pair in pairs.items() if pair[1]}
    models = {tuple(terms): full}
    for some in (some for pair in pairs.values() for some in pair):
        if some not in models:
            models[some] = Regression(choice, list(some), full)
    fit_all([*others, *models.values()])
    return {
        term: RatioTest.of(models[with_it], models[without]) for term, (with_it, without) in pairs.items()
    }
