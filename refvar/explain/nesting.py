"""Tests two nested models on the same rows, and sets them side by side."""

from collections.abc import Iterator

import numpy as np

from refvar.db.connection import Store
from refvar.errors import RefvarError
from refvar.explain.models.estimability import Span
from refvar.explain.models.formula import Formula, read_formula
from refvar.explain.models.regression import RatioTest, Regression
from refvar.explain.notices import Notices
from refvar.explain.rows import ModelRows
from refvar.explain.steps import Row, Step, coefficient_rows, correlation_rows, group_rows, information_row


def other_formula(store: Store, against: str, formula: Formula, source: str) -> Formula:
    """`against` is a formula, or a stored model's name or run. Of a stored model, only the formula is taken."""
    if "~" not in against:
        stored = store.rows("SELECT DISTINCT run, formula, source FROM explain_fits ORDER BY ALL")
        named = {
            text
            for run, text, own in stored
            if run == against
            or (own == source and run.startswith((f"explain.{against}:", f"explain.{against}/")))
        }
        if len(named) != 1:
            runs = ", ".join(run for run, _, _ in stored) or "none yet; see --name"
            raise RefvarError(
                f"--against takes a formula, or one stored model, unlike {against!r}. Stored: {runs}."
            )
        [against] = named
    if (other := read_formula(against)).left != formula.left:
        raise RefvarError(
            f"The two models need the same left side, and one has {formula.left}, the other {other.left}."
        )
    return other


def _contains(larger: Regression, smaller: Regression) -> bool:
    rows = larger.choice.cells.rows
    shift = larger.choice.offset(rows) - smaller.choice.offset(rows)
    together = Span(np.column_stack([larger.matrix(rows), smaller.matrix(rows), shift]))
    return len(together.kept) == larger.rank and all(
        any(own.covers(block) for own in larger.choice.blocks) for block in smaller.choice.blocks
    )


def check_nested(own: Regression, other: Regression) -> None:
    """Before either is fitted."""
    contains = _contains(own, other), _contains(other, own)
    if all(contains):
        raise RefvarError("In these rows the two formulas are the same model, so there is nothing to test.")
    if not any(contains):
        raise RefvarError(
            "Neither model is a special case of the other, so there is no likelihood-ratio test. "
            "Fit each to the same rows, and compare their AIC."
        )


def comparison_rows(
    steps: list[Step], formulas: list[Formula], rows: ModelRows, notices: Notices
) -> Iterator[Row]:
    """A row for each of the two models. The test is in that of the larger."""
    smaller, larger = sorted((step.regression for step in steps), key=lambda model: model.parameters)
    test = RatioTest.of(larger, smaller)
    if not test.converged:
        raise RefvarError(
            "The larger model fits worse than the smaller, so it did not converge. Simplify both."
        )
    if larger.parameters - larger.rank > smaller.parameters - smaller.rank:
        notices.add(
            "boundary",
            "A variance cannot be below zero, so the test of the two models is cautious, as R's is.",
        )
    for number, (step, formula) in enumerate(zip(steps, formulas, strict=True), 1):
        result = (
            {"chi_squared": test.chi_squared, "df": test.df, "p": test.p} if step.regression is larger else {}
        )
        yield {"model": number, "formula": formula.text} | information_row(step.regression, rows) | result


def side_by_side_rows(steps: list[Step]) -> Iterator[Row]:
    """A row for each estimate of either model."""
    lines: dict[tuple, Row] = {}
    for number, step in enumerate(steps, 1):
        estimates = [
            *(row | {"grouped_by": None} for row in coefficient_rows(step)),
            *(row | {"estimate": row["sd"]} for row in group_rows(step)),
            *(row | {"estimate": row["correlation"]} for row in correlation_rows(step)),
        ]
        for row in estimates:
            key = {
                name: row.get(name)
                for name in ("grouped_by", "feature", "value", "with_feature", "with_value")
            }
            own = {f"{name}_{number}": row.get(name, np.nan) for name in ("estimate", "se", "p")}
            lines[tuple(key.values())] = lines.get(tuple(key.values()), key) | own
    yield from sorted(lines.values(), key=lambda row: (row["grouped_by"] or "", bool(row["with_feature"])))
