"""Says what is wrong with a fitted regression, in terms of the user's own features and values."""

from collections.abc import Iterator, Mapping
from itertools import product

import numpy as np
import pandas as pd

from refvar.errors import RefvarError
from refvar.explain.models.formula import INTERCEPT, Term, term_name, variables_of
from refvar.explain.models.regression import Regression
from refvar.explain.notices import Notices, some_of
from refvar.explain.rows import ModelRows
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
    for term in filter(None, regression.design.terms):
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
        raise RefvarError(
            f"The model cannot be fitted, because its terms predict {step.outcome} perfectly: it never varies in "
            f"{some_of(named, '; ')}. Does a term give the outcome away?"
        )
    if rows.coding.contrasts == "sum":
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


def _what_to_drop(regression: Regression) -> str:
    """Of the singular terms' effects: one of the highest order, and among those the one that adds least variance."""
    blocks, candidates = regression.choice.blocks, []
    for place in regression.singular_blocks():
        block = blocks[place]
        added = regression.added_variances(place)
        for term in dict.fromkeys(effect.term for effect in block.effects):
            own = np.nansum(added[[effect.term == term for effect in block.effects]])
            candidates.append((-len(term), own, place, term))
    *_, place, term = min(candidates, key=lambda candidate: candidate[:3])
    block, label = blocks[place], regression.design.coding.term_label
    written = " + ".join(
        ["0"] * (INTERCEPT not in block.written.terms) + [label(one) for one in block.written.terms]
    )
    bar = f"({written.replace(label(INTERCEPT), '1')} {'|' if block.written.is_correlated else '||'} {block.label})"
    if len(block.written.terms) == 1:
        return f"Drop {bar} first."
    return f"Drop {label(term) if term else 'the intercept'} from {bar} first."


def _singularity(regression: Regression) -> Findings:
    causes = []
    for place in regression.singular_blocks():
        block, variances = regression.choice.blocks[place], np.diag(regression.group_covariances[place])
        zeros = [
            f"the variance of {block.describe(block.effects[at])} is zero"
            for at in np.flatnonzero(variances == 0)
        ]
        causes += zeros or [f"the effects by {block.label} are perfectly correlated, alone or in combination"]
    if causes:
        yield "singular", f"Singular fit: {some_of(causes, '; ')}. {_what_to_drop(regression)}"


def _groups(regression: Regression) -> Findings:
    blocks = regression.choice.blocks
    for grouping, count in {block.label: block.group_count for block in blocks}.items():
        if count < MIN_GROUPS:
            yield (
                "few_groups",
                f"Too few groups: {grouping} has {count}, and a variance needs about {MIN_GROUPS}. "
                "Intervals may be too narrow. Consider it as a fixed factor.",
            )
    if any(effect.codes and not block.written.is_correlated for block in blocks for effect in block.effects):
        yield (
            "uncorrelated",
            "With ||, a factor has one slope for each sum contrast, as in the R package afex. "
            "lme4 would correlate them; for that, write (1 | g) + (0 + a | g).",
        )
    for place, block in enumerate(blocks):
        for effect, varies in zip(block.effects, block.varies_within_a_group(), strict=True):
            if effect.term and not varies:
                yield (
                    "slope",
                    f"The data say little about {block.describe(effect)}, since that never varies within a group.",
                )
        if regression.spread(place) > MAX_ADDED_VARIANCE:
            yield (
                "large_variance",
                f"The variance by {block.label} is huge: most groups have one form only. The Laplace "
                "approximation is poor then, so do not rely on the estimates.",
            )


def _fit(step: Step) -> Findings:
    regression, cells = step.regression, step.regression.choice.cells
    if unsure := [term_name(term) for term, test in step.tests.items() if not test.converged]:
        yield (
            "not_converged",
            f"A smaller model did not converge, so there is no test of {some_of(unsure)}.",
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


def _check_converged(step: Step) -> None:
    regression = step.regression
    if block := regression.boundless_block():
        raise RefvarError(
            f"The model of {step.outcome} cannot be fitted, because the outcome hardly varies within a {block.label} "
            "in one condition, so that a variance grows without bound. Drop its slopes or that grouping."
        )
    if not regression.converged:
        blocks = regression.choice.blocks
        has_slopes = any(effect.term for block in blocks for effect in block.effects)
        advice = "Drop some random slopes, or write || for |" if has_slopes else "Try fewer terms"
        raise RefvarError(
            f"The model of {step.outcome} did not converge. It has {regression.parameters} "
            f"parameters for {regression.choice.cells.total.sum():,} rows. {advice}, and scale() any numbers."
        )


def diagnose(step: Step, rows: ModelRows, notices: Notices) -> None:
    """It raises if the fit has no estimates that could be shown."""
    _check_converged(step)
    for kind, message in (
        *_empty_cells(step, rows),
        *_aliases(step.regression),
        *_separation(step, rows),
        *_singularity(step.regression),
        *_groups(step.regression),
        *_fit(step),
    ):
        notices.add(kind, message, step.outcome)
