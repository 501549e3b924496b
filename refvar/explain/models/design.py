"""A formula as arrays: the model matrix, coded as R's model.matrix codes it, and the random effects."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import product
from math import prod

import numpy as np
import pandas as pd

from refvar.errors import RefvarError
from refvar.explain.models.formula import INTERCEPT, Predictor, RandomTerm, Term, distinct_terms, term_name
from refvar.maths.divergence import Floats, Integers

MAX_COEFFICIENTS = 200
MAX_MATRIX_VALUES = 50_000_000
CONTRASTS = ("treatment", "sum")

MAX_RANDOM_EFFECTS = 30


@dataclass(frozen=True)
class Cells:
    """Binomial counts. In `rows` a number is itself, and a factor's value or a group is a code."""

    rows: pd.DataFrame
    chosen: Integers
    total: Integers


@dataclass(frozen=True)
class Coding:
    """What all the models of one analysis share."""

    # Each factor's values in the order of their codes. The first that has rows is the reference.
    values: dict[str, list[str]]
    contrasts: str = "treatment"
    # What scale() subtracts, and what it then divides by.
    scalings: dict[Predictor, tuple[float, float]] = field(default_factory=dict)

    def is_factor(self, predictor: Predictor) -> bool:
        return predictor.variables[0] in self.values


@dataclass(frozen=True)
class Effect:
    """What a row of a table of coefficients estimates: `weights` times the coefficients."""

    term: Term
    # The code of each of the term's factors.
    codes: dict[str, int]
    # The factors whose values are set against each other, and do not each have a column.
    contrasted: list[str]
    value: str
    reference: str
    weights: Floats

    def __str__(self) -> str:
        return term_name(self.term) + (f" = {self.value}" if self.value else "")


@dataclass(frozen=True)
class _Factor:
    variable: str
    present: Integers
    # A row for each code. It is NaN for a value that the fitted rows lack.
    columns: Floats
    # Whether the first value has no effect of its own.
    has_reference: bool


def _by_column(blocks: list[Floats], height: int) -> Floats:
    """Every product of one column from each block, with the first block's changing fastest."""
    return reduce(
        lambda left, right: (right[:, :, None] * left[:, None, :]).reshape(height, -1),
        blocks,
        np.ones((height, 1)),
    )


class Design:
    """`terms` begin with the intercept. `rows` decide which of a factor's values get a column."""

    def __init__(self, terms: list[Term], coding: Coding, rows: pd.DataFrame) -> None:
        self.terms, self.coding = terms, coding
        present = {name: np.flatnonzero(np.bincount(rows[name])) for name in coding.values if name in rows}
        self._check_size(present, len(rows))
        self._factors = {
            term: {
                predictor: self._coded(predictor, term, present[predictor.variables[0]])
                for predictor in term
                if coding.is_factor(predictor)
            }
            for term in terms
        }
        self.column_terms = [
            term
            for term, factors in self._factors.items()
            for _ in range(prod(factor.columns.shape[1] for factor in factors.values()))
        ]

    def _has_contrasts(self, predictor: Predictor, term: Term) -> bool:
        """R's rule: a factor needs no column for one of its values if an earlier term covers the rest of this one."""
        return any(set(term) - {predictor} <= set(other) for other in self.terms[: self.terms.index(term)])

    def _check_size(self, present: dict[str, Integers], height: int) -> None:
        widths = {
            term: prod(
                len(present[predictor.variables[0]]) - self._has_contrasts(predictor, term)
                for predictor in term
                if self.coding.is_factor(predictor)
            )
            for term in self.terms
        }
        width, widest = sum(widths.values()), max(widths, key=widths.__getitem__)
        if width > MAX_COEFFICIENTS:
            raise RefvarError(
                f"The model has {width:,} coefficients, {widths[widest]:,} of them for {term_name(widest)}; "
                f"the limit is {MAX_COEFFICIENTS}. A column with many values usually belongs in (1 | column)."
            )
        if width * height > MAX_MATRIX_VALUES:
            raise RefvarError(
                f"The model has {width} coefficients and {height:,} distinct rows; the limit for their product is "
                f"{MAX_MATRIX_VALUES:,}. Use fewer terms, or fewer rows with --where."
            )

    def _coded(self, predictor: Predictor, term: Term, present: Integers) -> _Factor:
        [variable] = predictor.variables
        contrasts, has_reference = np.eye(len(present)), False
        if self._has_contrasts(predictor, term):
            has_reference = self.coding.contrasts == "treatment"
            contrasts = contrasts[:, 1:] if has_reference else contrasts[:, :-1] - contrasts[:, -1:]
        columns = np.full((len(self.coding.values[variable]), contrasts.shape[1]), np.nan)
        columns[present] = contrasts
        return _Factor(variable, present, columns, has_reference)

    def _block(self, predictor: Predictor, term: Term, rows: pd.DataFrame) -> Floats:
        if factor := self._factors[term].get(predictor):
            return factor.columns[rows[factor.variable].to_numpy()]
        centre, spread = self.coding.scalings.get(predictor, (0, 1))
        return ((predictor.unscaled_values(rows) - centre) / spread)[:, None]

    def matrix(self, rows: pd.DataFrame) -> Floats:
        return np.hstack(
            [_by_column([self._block(one, term, rows) for one in term], len(rows)) for term in self.terms]
        )

    def _effect(self, term: Term, codes: tuple[int, ...]) -> Effect:
        factors = list(zip(self._factors[term].values(), codes, strict=True))
        weights, values = np.zeros(len(self.column_terms)), self.coding.values
        own_columns = [other == term for other in self.column_terms]
        weights[own_columns] = _by_column([factor.columns[[code]] for factor, code in factors], 1)[0]
        return Effect(
            term,
            {factor.variable: int(code) for factor, code in factors},
            [factor.variable for factor, _ in factors if factor.columns.shape[1] < len(factor.present)],
            ":".join(values[factor.variable][code] for factor, code in factors),
            ":".join(values[one.variable][one.present[0]] for one, _ in factors if one.has_reference),
            weights,
        )

    def _effects(self, *, only_columns: bool) -> Iterator[Effect]:
        for term, factors in self._factors.items():
            shown = [
                factor.present[factor.has_reference :][: factor.columns.shape[1] if only_columns else None]
                for factor in factors.values()
            ]
            for reversed_codes in product(*reversed(shown)):
                yield self._effect(term, reversed_codes[::-1])

    def columns(self) -> list[Effect]:
        """The effect that each column's coefficient is."""
        return list(self._effects(only_columns=True))

    def effects(self) -> list[Effect]:
        """Those of the columns and, under sum contrasts, of each factor's last value, which follows from them."""
        return list(self._effects(only_columns=False))


def group_column(variable: str) -> str:
    """A variable may be a predictor too, so as a group it has a column of its own."""
    return f"{variable} as a group"


@dataclass(frozen=True)
class RandomEffect:
    """One variance: that of an intercept, or of one column's slope, among the groups."""

    grouping: tuple[str, ...]
    effect: Effect
    # For each cell, its group and what the group's effect is multiplied by.
    groups: Integers
    multiplier: Floats

    def __str__(self) -> str:
        varying = "the intercept" if self.is_intercept else f"the slope of {self.effect}"
        return f"{varying} by {':'.join(self.grouping)}"

    @property
    def is_intercept(self) -> bool:
        return self.effect.term == INTERCEPT

    @property
    def group_count(self) -> int:
        return len(np.unique(self.groups))

    def varies_within_a_group(self) -> bool:
        one_of_each = np.zeros(self.groups.max() + 1)
        one_of_each[self.groups] = self.multiplier
        return bool((one_of_each[self.groups] != self.multiplier).any())

    def of_cells(self, kept: np.ndarray) -> "RandomEffect":
        return replace(self, groups=self.groups[kept], multiplier=self.multiplier[kept])


def _groups(rows: pd.DataFrame, grouping: tuple[str, ...]) -> Integers:
    """Numbered as they first appear, so that two groupings that divide the rows alike are equal."""
    groups = np.zeros(len(rows), dtype=np.int64)
    for variable in grouping:
        codes = rows[group_column(variable)].to_numpy()
        groups = pd.factorize(groups * (codes.max() + 1) + codes)[0]
    return groups


def _why_left_out(effect: RandomEffect, earlier: list[RandomEffect], cells: Cells) -> str | None:
    if effect.group_count < 2:
        return "there is only one group"
    if effect.group_count == cells.total.sum():
        return "no group has more than one row"
    if not effect.multiplier.any():
        return "it is zero in every row"
    for other in earlier:
        if np.array_equal(other.groups, effect.groups) and np.array_equal(
            other.multiplier, effect.multiplier
        ):
            return f"in these rows it is the same as {other}"
    return None


def random_effects(
    random: list[RandomTerm], coding: Coding, cells: Cells
) -> tuple[list[RandomEffect], dict[str, str]]:
    """The effects to fit, and for each of the others the reason."""
    effects: list[RandomEffect] = []
    left_out = {}
    for term in random:
        design = Design(distinct_terms([INTERCEPT, *term.terms]), coding, cells.rows)
        groups = _groups(cells.rows, term.grouping)
        for column, multiplier in zip(design.columns(), design.matrix(cells.rows).T, strict=True):
            if column.term in term.terms:
                effect = RandomEffect(term.grouping, column, groups, multiplier)
                if reason := _why_left_out(effect, effects, cells):
                    left_out[str(effect)] = reason
                else:
                    effects.append(effect)
    if len(effects) > MAX_RANDOM_EFFECTS:
        raise RefvarError(f"The model has {len(effects)} variances; the limit is {MAX_RANDOM_EFFECTS}.")
    return effects, left_out
