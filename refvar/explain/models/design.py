"""A formula's terms as a model matrix, coded as R's model.matrix codes it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np
import pandas as pd

from refvar.errors import RefvarError
from refvar.explain.models.formula import INTERCEPT_NAME, Predictor, Term, term_name
from refvar.maths.divergence import Floats, Integers

MAX_COEFFICIENTS = 200
MAX_MATRIX_VALUES = 50_000_000
# For a factor with k values: a row for each, and a column for each coefficient.
CONTRASTS: dict[str, Callable[[int], Floats]] = {
    "treatment": lambda k: np.eye(k)[:, 1:],
    "sum": lambda k: np.eye(k)[:, :-1] - np.eye(k)[:, -1:],
    "deviation": lambda k: np.eye(k)[:, 1:] - 1 / k,
    "helmert": lambda k: (np.diag(np.arange(k)) - np.triu(np.ones((k, k)), 1))[:, 1:],
}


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
    # What poly() multiplies the powers of a scaled number by, from the power 0 on.
    polynomials: dict[Predictor, Floats] = field(default_factory=dict)
    # Each factor's codes in the order that R would give its values, whatever order the user chose.
    alphabetical: dict[str, list[int]] = field(default_factory=dict)
    # What the results call a variable or a predictor.
    labels: Mapping[str, str] = field(default_factory=dict)

    def is_factor(self, predictor: Predictor) -> bool:
        return predictor.variables[0] in self.values

    def label(self, variable: str) -> str:
        return self.labels.get(variable, variable)

    def term_label(self, term: Term) -> str:
        return ":".join(self.labels.get(str(one), one.written(self.label)) for one in term) or INTERCEPT_NAME

    def numbers(self, predictor: Predictor, rows: pd.DataFrame) -> Floats:
        """A column, or one for each degree of a polynomial."""
        centre, spread = self.scalings.get(predictor, (0, 1))
        powers = np.vander((predictor.unscaled_values(rows) - centre) / spread, predictor.degree + 1, True)
        return powers @ self.polynomials[predictor] if predictor in self.polynomials else powers[:, 1:]


@dataclass(frozen=True)
class Effect:
    """What a row of a table of coefficients estimates: `weights` times the coefficients."""

    term: Term
    label: str
    # The code of each of the term's factors.
    codes: dict[str, int]
    # The factors whose values are set against each other, and do not each have a column.
    contrasted: list[str]
    # The degree of each of its polynomials.
    degrees: dict[Predictor, str]
    value: str
    reference: str
    weights: Floats

    def __str__(self) -> str:
        return self.label + (f" = {self.value}" if self.value else "")


class _Level(NamedTuple):
    """A factor's value or a polynomial's degree that has an effect. `weights` are of its predictor's columns."""

    value: str
    weights: Floats
    code: int | None = None


@dataclass(frozen=True)
class _Part:
    """One predictor of one term. The first `width` levels are those of its columns."""

    width: int
    levels: list[_Level]
    reference: str = ""
    # A factor has a row for each code, which is NaN for a value that the fitted rows lack.
    by_code: Floats | None = None


def _by_column(blocks: list[Floats], height: int) -> Floats:
    """Every product of one column from each block, with the first block's changing fastest."""
    return reduce(
        lambda left, right: (right[:, :, None] * left[:, None, :]).reshape(height, -1),
        blocks,
        np.ones((height, 1)),
    )


class Design:
    """`rows` decide which of a factor's values get a column.

    With `is_fixed_coding`, the contrasts are sum contrasts in R's order, whatever the user chose.
    """

    def __init__(
        self, terms: list[Term], coding: Coding, rows: pd.DataFrame, *, is_fixed_coding: bool = False
    ) -> None:
        self.terms, self.coding = terms, coding
        self._contrasts = "sum" if is_fixed_coding else coding.contrasts
        present = {name: np.flatnonzero(np.bincount(rows[name])) for name in coding.values if name in rows}
        if is_fixed_coding:
            present = {
                name: np.array([code for code in coding.alphabetical[name] if code in codes])
                for name, codes in present.items()
            }
        self._check_size(present, len(rows))
        self._parts = {term: [self._part(one, term, present) for one in term] for term in terms}
        self.column_terms = [
            term for term, parts in self._parts.items() for _ in range(prod(part.width for part in parts))
        ]

    def _has_contrasts(self, predictor: Predictor, term: Term) -> bool:
        """R's rule: a factor needs no column for one of its values if an earlier term covers the rest of this one."""
        earlier = self.terms[: self.terms.index(term)]
        if len(term) == 1:
            return any(all(map(self.coding.is_factor, other)) for other in earlier)
        return any(set(term) - {predictor} <= set(other) for other in earlier)

    def _check_size(self, present: dict[str, Integers], height: int) -> None:
        widths = {
            term: prod(
                len(present[predictor.variables[0]]) - self._has_contrasts(predictor, term)
                if self.coding.is_factor(predictor)
                else predictor.degree
                for predictor in term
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

    def _part(self, predictor: Predictor, term: Term, present: dict[str, Integers]) -> _Part:
        if not self.coding.is_factor(predictor):
            degrees = enumerate(np.eye(predictor.degree), 1)
            return _Part(
                predictor.degree, [_Level(str(n) * (predictor.degree > 1), unit) for n, unit in degrees]
            )
        codes, values = present[predictor.variables[0]], self.coding.values[predictor.variables[0]]
        contrasts = weights = np.eye(len(codes))
        shown, reference = codes, ""
        if self._has_contrasts(predictor, term):
            contrasts = weights = CONTRASTS[self._contrasts](len(codes))
            if self._contrasts != "sum":
                shown, weights = codes[1:], np.eye(len(codes) - 1)
                reference = (
                    "those before" if self._contrasts == "helmert" and codes[2:].size else values[codes[0]]
                )
        by_code = np.full((len(values), contrasts.shape[1]), np.nan)
        by_code[codes] = contrasts
        levels = [_Level(values[code], own, int(code)) for code, own in zip(shown, weights, strict=True)]
        return _Part(contrasts.shape[1], levels, reference, by_code)

    def matrix(self, rows: pd.DataFrame) -> Floats:
        def block(predictor: Predictor, part: _Part) -> Floats:
            if part.by_code is None:
                return self.coding.numbers(predictor, rows)
            return part.by_code[rows[predictor.variables[0]].to_numpy()]

        return np.hstack(
            [_by_column(list(map(block, term, parts)), len(rows)) for term, parts in self._parts.items()]
        )

    def _effects(self, *, only_columns: bool) -> Iterator[Effect]:
        for term, parts in self._parts.items():
            shown = [part.levels[: part.width if only_columns else None] for part in parts]
            for levels in (backward[::-1] for backward in product(*reversed(shown))):
                weights = np.zeros(len(self.column_terms))
                own_columns = [other == term for other in self.column_terms]
                weights[own_columns] = _by_column([level.weights[None] for level in levels], 1)[0]
                coded = list(zip(term, levels, strict=True))
                yield Effect(
                    term,
                    self.coding.term_label(term),
                    {one.variables[0]: level.code for one, level in coded if level.code is not None},
                    [one.variables[0] for one in term if self._has_contrasts(one, term)],
                    {one: level.value for one, level in coded if one.degree > 1},
                    ":".join(level.value for level in levels if level.value),
                    ":".join(part.reference for part in parts if part.reference),
                    weights,
                )

    def columns(self) -> list[Effect]:
        """The effect that each column's coefficient is."""
        return list(self._effects(only_columns=True))

    def effects(self) -> list[Effect]:
        """Those of the columns and, under sum contrasts, of each factor's last value, which follows from them."""
        return list(self._effects(only_columns=False))
