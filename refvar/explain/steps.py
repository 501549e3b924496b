"""The two-way choices that the left side of a formula stands for, each fitted and turned into result rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, ndtr

from refvar.db.connection import Store
from refvar.db.forms import forms_as_written
from refvar.db.sources import form_names
from refvar.errors import RefvarError
from refvar.explain.models.design import Cells, Effect, random_effects
from refvar.explain.models.formula import Formula, Term, distinct_terms, term_name, variables_of
from refvar.explain.models.regression import Choice, Regression, TermTest, fit_and_test
from refvar.explain.models.shares import Z_95
from refvar.explain.rows import ModelRows, Notices
from refvar.progress import tracked

EVERY_FORM = "form"
LEAST_EXPLICIT_FIRST = ("zero", "empty", "pronoun", "name", "demonstrative", "description", "non_pronoun")

Row = dict[str, Any]


@dataclass(frozen=True)
class Step:
    outcome: str
    against: list[str]
    regression: Regression
    tests: dict[Term, TermTest]

    @property
    def forms(self) -> list[str]:
        return [self.outcome, *self.against]


def forms_in_sequence(store: Store, inventory: str, outcome: str) -> list[str]:
    """refvar cannot rank a user's own forms, so an inventory that has any keeps the order in which it was written."""
    forms = form_names(store)
    if outcome not in (*forms, EVERY_FORM):
        raise RefvarError(
            f"The left side of the formula is {outcome!r}. It must be one of {', '.join(forms)}, or {EVERY_FORM} for "
            "all of them. To count other forms, see `refvar features add --forms`."
        )
    if set(forms) <= set(LEAST_EXPLICIT_FIRST):
        return sorted(forms, key=LEAST_EXPLICIT_FIRST.index)
    return forms_as_written(inventory)


def _choices(
    outcome: str, forms: list[str], notices: Notices, found: set[str]
) -> list[tuple[str, list[str]]]:
    present = [form for form in forms if form in found]
    if len(present) < 2 or outcome not in (*present, EVERY_FORM):
        raise RefvarError(
            f"These rows have only the form{'s' * (len(present) > 1)} {', '.join(present)}, so there is no choice "
            f"of {outcome} to explain."
        )
    if outcome != EVERY_FORM:
        return [(outcome, [form for form in present if form != outcome])]
    if absent := [form for form in forms if form not in found]:
        notices.add(
            "left_out", f"These rows have no {' and no '.join(absent)}, so that is no part of the choice."
        )
    return [(form, present[place + 1 :]) for place, form in enumerate(present[:-1])]


def _without_constants(terms: list[Term], constant: list[str]) -> list[Term]:
    kept = (tuple(one for one in term if one.variables[0] not in constant) for term in terms)
    return sorted(distinct_terms(kept), key=len)


def _step(formula: Formula, rows: ModelRows, outcome: str, against: list[str], notices: Notices) -> Step:
    forms, fixed = [outcome, *against], variables_of(formula.terms)
    cells = rows.counts(list(rows.coded.columns.drop(["form", "n"])), outcome, forms)
    constant = [name for name in fixed if name in rows.coding.values and np.ptp(cells.rows[name]) == 0]
    for name in constant:
        value = rows.coding.values[name][cells.rows[name].iloc[0]]
        notices.add("left_out", f"{name} is {value} in all of these rows, so it was left out.", outcome)
    effects, left_out = random_effects(formula.random, rows.coding, cells)
    for effect, reason in left_out.items():
        notices.add("left_out", f"The model leaves out {effect}, because {reason}.", outcome)
    choice = Choice(rows.coding, cells, rows.counts(fixed, outcome, forms), effects)
    return Step(outcome, against, *fit_and_test(choice, _without_constants(formula.terms, constant)))


def fitted_steps(formula: Formula, rows: ModelRows, forms: list[str], notices: Notices) -> list[Step]:
    choices = _choices(formula.outcome, forms, notices, set(rows.coded["form"].cat.categories))
    return [_step(formula, rows, *choice, notices) for choice in tracked(choices, "Fitting")]


def fit_row(step: Step) -> Row:
    regression, cells = step.regression, step.regression.choice.cells
    n, parameters = int(cells.total.sum()), regression.rank + len(regression.variances)
    marginal, conditional = regression.r_squared()
    return {
        "against": ", ".join(step.against),
        "n": n,
        "chosen": int(cells.chosen.sum()),
        "parameters": parameters,
        "log_likelihood": regression.log_likelihood,
        "aic": 2 * parameters - 2 * regression.log_likelihood,
        "bic": np.log(n) * parameters - 2 * regression.log_likelihood,
        "marginal_r2": marginal,
        "conditional_r2": conditional,
        "singular": regression.is_singular,
        "converged": regression.converged,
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
    has_weight = is_sum and len(effect.codes) == len(effect.term)
    note = "not converged" if not regression.converged else None if stands_alone else "includes aliased terms"
    return _wald(*found) | {"factor_weight": expit(found[0]) if has_weight else np.nan, "note": note}


def _sizes(cells: Cells, effect: Effect) -> Row:
    inside = np.ones(len(cells.total), dtype=bool)
    for name, code in effect.codes.items():
        inside &= cells.rows[name].to_numpy() == code
    return {"n": int(cells.total[inside].sum()), "chosen": int(cells.chosen[inside].sum())}


def _named(effect: Effect) -> Row:
    return {"feature": term_name(effect.term), "value": effect.value or None}


def coefficient_rows(step: Step) -> Iterator[Row]:
    regression = step.regression
    for effect in regression.design.effects():
        sizes = _sizes(regression.choice.patterns, effect)
        yield (
            _named(effect) | {"reference": effect.reference or None} | _estimated(regression, effect) | sizes
        )


def group_rows(step: Step) -> Iterator[Row]:
    for random, variance in zip(step.regression.choice.effects, step.regression.variances, strict=True):
        yield _named(random.effect) | {
            "grouped_by": ":".join(random.grouping),
            "group_count": random.group_count,
            "variance": variance,
            "sd": np.sqrt(variance),
        }


def term_rows(step: Step) -> Iterator[Row]:
    inflations = step.regression.variance_inflation()
    for term, test in step.tests.items():
        inflation, width = inflations.get(term, (np.nan, 1))
        yield {
            "feature": term_name(term),
            "chi_squared": test.chi_squared,
            "df": test.df,
            "p": test.p,
            "gvif": inflation,
            "se_inflation": inflation ** (0.5 / width),
            "note": "aliased" if test.df < 1 else None if test.converged else "not converged",
        }
