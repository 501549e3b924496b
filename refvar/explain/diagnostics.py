"""Says what is wrong with a fitted regression, in terms of the user's own features and values."""

from collections.abc import Iterator, Mapping
from itertools import product

import numpy as np
import pandas as pd

from refvar.explain.models.formula import Term, term_name, variables_of
from refvar.explain.models.regression import Regression
from refvar.explain.rows import ModelRows, Notices, some_of
from refvar.explain.steps import Step

MIN_GROUPS = 5
MIN_CASES_PER_COEFFICIENT = 10
MAX_VARIANCE_INFLATION = 10
# At a standard deviation of 5 log-odds, two groups in three have one form more than nine times in ten.
MAX_ADDED_VARIANCE = 25

Findings = Iterator[tuple[str, str]]


def _cell_name(codes: Mapping[str, int], rows: ModelRows) -> str:
    return " and ".join(f"{name} = {rows.coding.values[name][code]}" for name, code in codes.items())


def _empty_cells(step: Step, rows: ModelRows) -> Findings:
    design, empty = step.regression.design, []
    for term in dict.fromkeys(design.column_terms[dropped] for dropped in step.regression.columns.aliases()):
        names = [name for name in variables_of([term]) if name in rows.coding.values]
        found = set(rows.counts(names, step.outcome, step.forms).rows.itertuples(index=False, name=None))
        for codes in product(*(sorted(set(column)) for column in zip(*found, strict=True))):
            if names and codes not in found:
                empty.append(_cell_name(dict(zip(names, codes, strict=True)), rows))
    if empty:
        yield "aliased", f"No row has {some_of(empty, '; or ')}, so part of the interaction has no estimate."


def _aliases(regression: Regression) -> Findings:
    columns, aliases = regression.design.columns(), regression.columns.aliases()
    by_causes: dict[tuple[int, ...], list[str]] = {}
    for dropped, causes in aliases.items():
        if causes:
            by_causes.setdefault(tuple(causes), []).append(str(columns[dropped]))
    for shared, names in by_causes.items():
        if regression.design.coding.contrasts == "sum":
            # A column of sum contrasts is not one value, so only the terms can be named.
            terms = dict.fromkeys(term_name(columns[place].term) for place in shared if place)
            effect = "Their values have no sum contrasts of their own. Leave out a term, or the shared rows."
            yield (
                "aliased",
                f"Aliased: {some_of(names, '; ')} follows from {', '.join(terms) or 'the intercept'}. {effect}",
            )
        else:
            kept = some_of([str(columns[place]) for place in shared], "; ")
            yield (
                "aliased",
                (
                    f"Aliased, and so without an estimate: {some_of(names, '; ')}. In these rows that follows from "
                    f"{kept}, whose estimate includes its effect."
                ),
            )


def _pure_cells(step: Step, rows: ModelRows, term: Term) -> Iterator[tuple[str, np.ndarray]]:
    """Each combination of the term's values that has one outcome only, and which patterns are in it."""
    names, patterns = variables_of([term]), step.regression.choice.patterns.rows
    cells = rows.counts(names, step.outcome, step.forms)
    for place in np.flatnonzero((cells.chosen == 0) | (cells.chosen == cells.total)):
        codes = cells.rows.iloc[place]
        values = _cell_name(codes.to_dict(), rows)
        yield (
            f"{values} ({cells.chosen[place]:,} of {cells.total[place]:,} are {step.outcome})",
            (patterns[names] == codes).all(axis=1).to_numpy(),
        )


def _described(patterns: pd.DataFrame, rows: ModelRows) -> str:
    def extent(name: str) -> str:
        found = np.unique(patterns[name])
        if name in rows.coding.values:
            return f"{name} = {some_of([rows.coding.values[name][code] for code in found], ' or ')}"
        return f"{name} = {found[0]:g}" + (f" to {found[-1]:g}" if len(found) > 1 else "")

    return " and ".join(map(extent, patterns))


def _separation(step: Step, rows: ModelRows) -> Findings:
    regression, patterns = step.regression, step.regression.choice.patterns
    separated = regression.is_separated_pattern
    if not separated.any():
        return
    named, unnamed = [], separated.copy()
    for term in regression.design.terms[1:]:
        for cell, inside in _pure_cells(step, rows, term) if all(map(rows.coding.is_factor, term)) else ():
            if separated[inside].all() and unnamed[inside].any():
                named.append(cell)
                unnamed &= ~inside
    for has_outcome in (patterns.chosen > 0, patterns.chosen == 0):
        if (rest := unnamed & has_outcome).any():
            counts = f"{patterns.chosen[rest].sum():,} of {patterns.total[rest].sum():,} are {step.outcome}"
            named.append(f"rows with {_described(patterns.rows[rest], rows)} ({counts})")
    others = patterns.total[~separated].sum()
    if not others:
        advice = "No rows are left to estimate anything from. Does a term give the form away?"
    elif rows.coding.contrasts == "sum":
        advice = (
            "Nor has any sum contrast with it. Join that value with another, or leave it out with --where."
        )
    else:
        advice = (
            f"The other estimates and R squared come from the other {others:,} rows; the tests use all. "
            "If that value is the reference, choose another."
        )
    infinite = "The effect there is infinite, so it has no estimate."
    yield "separation", f"Separation: the form never varies in {some_of(named, '; ')}. {infinite} {advice}"


def _groups(regression: Regression) -> Findings:
    effects = regression.choice.effects
    for grouping, count in {":".join(effect.grouping): effect.group_count for effect in effects}.items():
        if count < MIN_GROUPS:
            yield (
                "few_groups",
                (
                    f"Too few groups: {grouping} has {count}, and a variance needs about {MIN_GROUPS}. "
                    "Intervals may be too narrow. Consider it as a fixed factor."
                ),
            )
    for effect, added in zip(effects, regression.added_variances, strict=True):
        if not effect.is_intercept and not effect.varies_within_a_group():
            yield "slope", f"The data say little about {effect}, since that never varies within a group."
        if added == 0:
            yield (
                "singular",
                (
                    f"Singular fit: the variance of {effect} is zero. The estimates are those of the model without it."
                ),
            )
        elif added > MAX_ADDED_VARIANCE:
            yield (
                "large_variance",
                (
                    f"The variance of {effect} is huge: most groups have one form only. The Laplace approximation is "
                    "poor then, so do not rely on the estimates."
                ),
            )


def _fit(step: Step) -> Findings:
    regression, cells = step.regression, step.regression.choice.cells
    if not regression.converged:
        yield (
            "not_converged",
            "The fit did not converge, so do not rely on it. Try fewer random effects or terms.",
        )
    if unsure := [term_name(term) for term, test in step.tests.items() if not test.converged]:
        yield (
            "not_converged",
            f"A fit did not converge in the test of {some_of(unsure)}, so do not rely on that.",
        )
    if regression.converged and regression.takes_variances_as_known:
        yield (
            "standard_errors",
            (
                "The model is too large for the whole Hessian, so the standard errors take the variances as known, "
                "like lme4's with use.hessian = FALSE. They may be a few percent too small."
            ),
        )
    rarer = min(cells.chosen.sum(), (cells.total - cells.chosen).sum())
    if rarer < MIN_CASES_PER_COEFFICIENT * (regression.rank - 1):
        yield (
            "few_cases",
            (
                f"The rarer outcome has {rarer:,} cases for {regression.rank - 1} coefficients. With under "
                f"{MIN_CASES_PER_COEFFICIENT} for each, estimates tend to be too large, and p-values are rough."
            ),
        )
    # Terms that share a variable, such as a and a:b, are collinear by construction.
    terms = regression.design.terms
    inflated = [
        term_name(term)
        for term, (inflation, width) in regression.variance_inflation().items()
        if inflation ** (1 / width) > MAX_VARIANCE_INFLATION
        and not set(variables_of([term])).intersection(
            variables_of(other for other in terms if other != term)
        )
    ]
    if inflated:
        yield "collinear", f"Collinear, so that their effects are hard to tell apart: {some_of(inflated)}."


def diagnose(step: Step, rows: ModelRows, notices: Notices) -> None:
    for kind, message in (
        *_empty_cells(step, rows),
        *_aliases(step.regression),
        *_separation(step, rows),
        *_groups(step.regression),
        *_fit(step),
    ):
        notices.add(kind, message, step.outcome)
