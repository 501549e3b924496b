"""Each two-way choice of an analysis, fitted and turned into result rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import expit, ndtr

from refvar.errors import RefvarError
from refvar.explain.data import COUNT
from refvar.explain.models.design import Cells, Effect
from refvar.explain.models.formula import INTERCEPT, Formula, Term, distinct_terms, variables_of
from refvar.explain.models.random_effects import random_blocks
from refvar.explain.models.regression import Choice, RatioTest, Regression
from refvar.explain.models.shares import Z_95
from refvar.explain.notices import Notices
from refvar.explain.rows import ModelRows

Row = dict[str, Any]


@dataclass(frozen=True)
class Step:
    outcome: str
    against: list[str]
    regression: Regression
    tests: dict[Term, RatioTest]

    @property
    def forms(self) -> list[str]:
        return [self.outcome, *self.against]


def _without_constants(terms: list[Term], constant: list[str]) -> list[Term]:
    kept = (tuple(one for one in term if one.variables[0] not in constant) for term in terms)
    return sorted(distinct_terms(kept), key=len)


def unfitted_step(
    formula: Formula, rows: ModelRows, outcome: str, against: list[str], notices: Notices
) -> Step:
    forms, fixed = [outcome, *against], variables_of([*formula.terms, tuple(formula.offsets)])
    cells = rows.counts(rows.coded, outcome, forms)
    constant = [name for name in fixed if name in rows.coding.values and np.ptp(cells.rows[name]) == 0]
    for name in constant:
        value = rows.coding.values[name][cells.rows[name].iloc[0]]
        notices.add("left_out", f"{name} is {value} in all of these rows, so it was left out.", outcome)
    blocks, left_out = random_blocks(formula.random, rows.coding, cells)
    for effect, reason in left_out.items():
        notices.add("left_out", f"The model leaves out {effect}, because {reason}.", outcome)
    choice = Choice(rows.coding, cells, rows.counts(fixed, outcome, forms), blocks, formula.offsets)
    regression = Regression(choice, _without_constants(formula.terms, constant))
    if not regression.rank:
        raise RefvarError("Every term is zero in these rows, so there is nothing to estimate.")
    return Step(outcome, against, regression, {})


def information_row(regression: Regression, rows: ModelRows) -> Row:
    n, parameters = int(regression.choice.cells.total.sum()), regression.parameters
    log_likelihood = regression.log_likelihood + rows.outcome.log_orderings
    return {
        "n": n,
        "parameters": parameters,
        "log_likelihood": log_likelihood,
        "aic": 2 * parameters - 2 * log_likelihood,
        "bic": np.log(rows.outcome.counted_rows or n) * parameters - 2 * log_likelihood,
    }


def fit_row(step: Step, rows: ModelRows) -> Row:
    regression, dropped = step.regression, rows.dropped
    marginal, conditional = regression.r_squared()
    # A choice never had the rows whose form an earlier choice took.
    if earlier := [form for form in rows.outcome.shown[:-1] if form not in step.forms]:
        dropped = dropped[~dropped["form"].isin(earlier)]
    return information_row(regression, rows) | {
        "against": ", ".join(step.against),
        "chosen": int(regression.choice.cells.chosen.sum()),
        "dropped": int(dropped[COUNT].sum()),
        "marginal_r2": marginal,
        "conditional_r2": conditional,
        "singular": bool(regression.singular_blocks()),
        "converged": True,
    }


def _wald(estimate: float, se: float) -> Row:
    low, high = estimate - Z_95 * se, estimate + Z_95 * se
    with np.errstate(over="ignore"):
        odds = dict(zip(("odds_ratio", "odds_low", "odds_high"), np.exp([estimate, low, high]), strict=True))
    z = estimate / se
    return {"estimate": estimate, "se": se, "low": low, "high": high, "z": z, "p": 2 * ndtr(-abs(z)), **odds}


def _estimated(regression: Regression, effect: Effect) -> Row:
    is_sum = regression.design.coding.contrasts == "sum"
    stands_alone = regression.columns.can_estimate(effect.weights[None])[0]
    # As in R, the first of aliased columns takes their joint effect. Under sum contrasts that would mean nothing.
    if not stands_alone and (is_sum or not effect.weights[regression.columns.kept].any()):
        return {"note": "aliased"}
    if (found := regression.estimate(effect.weights)) is None:
        return {"note": "separation"}
    has_weight = is_sum and len(effect.codes) == len(effect.term) and INTERCEPT in regression.design.terms
    note = None if stands_alone else "includes aliased terms"
    return _wald(*found) | {"factor_weight": expit(found[0]) if has_weight else np.nan, "note": note}


def _sizes(cells: Cells, effect: Effect) -> Row:
    inside = np.ones(len(cells.total), dtype=bool)
    for name, code in effect.codes.items():
        inside &= cells.rows[name].to_numpy() == code
    return {"n": int(cells.total[inside].sum()), "chosen": int(cells.chosen[inside].sum())}


def named(effect: Effect) -> Row:
    return {"feature": effect.label, "value": effect.value or None}


def coefficient_rows(step: Step) -> Iterator[Row]:
    regression = step.regression
    for effect in regression.design.effects():
        sizes = _sizes(regression.choice.patterns, effect)
        yield (
            named(effect) | {"reference": effect.reference or None} | _estimated(regression, effect) | sizes
        )


def group_rows(step: Step) -> Iterator[Row]:
    for block, covariance in zip(
        step.regression.choice.blocks, step.regression.group_covariances, strict=True
    ):
        for effect, variance in zip(block.effects, np.diag(covariance), strict=True):
            sizes = {"group_count": block.group_count, "variance": variance, "sd": np.sqrt(variance)}
            yield named(effect) | {"grouped_by": block.label} | sizes


def correlation_rows(step: Step) -> Iterator[Row]:
    for block, covariance in zip(
        step.regression.choice.blocks, step.regression.group_covariances, strict=True
    ):
        for a, b in combinations(range(len(block.effects)), 2):
            spread = np.sqrt(covariance[a, a] * covariance[b, b])
            yield named(block.effects[a]) | {
                "grouped_by": block.label,
                **{f"with_{name}": value for name, value in named(block.effects[b]).items()},
                "correlation": np.clip(covariance[a, b] / spread, -1, 1) if spread > 0 else np.nan,
            }


def term_rows(step: Step) -> Iterator[Row]:
    inflations = step.regression.variance_inflation()
    for term, test in step.tests.items():
        inflation, width = inflations.get(term, (np.nan, 1))
        yield {
            "feature": step.regression.design.coding.term_label(term),
            "chi_squared": test.chi_squared,
            "df": test.df,
            "p": test.p,
            "gvif": inflation,
            "se_inflation": inflation ** (0.5 / width),
            "note": "aliased" if test.df < 1 else None if test.converged else "not converged",
        }
