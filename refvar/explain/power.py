"""How often a term's test would find an effect, by simulation from the fitted model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import betaincinv, expit

from refvar.arguments import names_in
from refvar.errors import RefvarError, check_at_least, check_choice
from refvar.explain.data import Data
from refvar.explain.diagnostics import diagnose
from refvar.explain.models.design import Cells
from refvar.explain.models.estimability import Span
from refvar.explain.models.formula import INTERCEPT, Formula, Term, read_formula, term_name
from refvar.explain.models.random_effects import group_column, group_numbers
from refvar.explain.models.regression import Choice, RatioTest, Regression, compared_terms, fit_all
from refvar.explain.notices import Notices
from refvar.explain.rows import Presentation, read_model_rows
from refvar.explain.steps import unfitted_step
from refvar.files.delimited import column_name
from refvar.maths.divergence import Floats
from refvar.progress import tracked

SIGNIFICANCE = 0.05
RESULTS = ("n", "effect", "power", "low", "high", "simulations", "singular", "failed")
MAX_CELLS, MAX_FITS, MAX_EFFECT = 1_000_000, 100_000, 20


@dataclass(frozen=True)
class Trial:
    """One simulated study. Its `choice` has the design, and `log_odds` the fixed part of the truth."""

    choice: Choice
    terms: list[Term]
    without: list[Term]
    log_odds: Floats
    covariances: list[Floats]
    seed: tuple[int, ...]


def _run(trial: Trial) -> tuple[float, bool]:
    """The test's p, NaN if it failed, and whether the fit was singular."""
    random, choice, log_odds = np.random.default_rng(trial.seed), trial.choice, trial.log_odds.copy()
    for block, covariance in zip(choice.blocks, trial.covariances, strict=True):
        means = np.zeros(len(covariance))
        effects = random.multivariate_normal(
            means, covariance, block.groups.max() + 1, "ignore", method="eigh"
        )
        log_odds += (block.matrix * effects[block.groups]).sum(axis=1)
    cells = replace(choice.cells, chosen=random.binomial(choice.cells.total, expit(log_odds)))
    choice = replace(choice, cells=cells, patterns=cells)
    full = Regression(choice, trial.terms, needs_errors=False)
    smaller = Regression(choice, trial.without, full)
    full.fit()
    smaller.fit()
    test = RatioTest.of(full, smaller)
    return test.p, test.converged and not full.is_separated_pattern.all() and bool(full.singular_blocks())


def _lies_within(cells: Cells, inner: str, outer: str) -> bool:
    """As a referent does in a text."""
    return group_numbers(cells.rows, (inner, outer)).max() == group_numbers(cells.rows, (inner,)).max()


def _resized(cells: Cells, variable: str, size: int, groupings: list[str], fixed: Floats) -> Cells:
    """The design with `size` members, each a copy of a real one. Members of each condition keep their share."""
    member = group_numbers(cells.rows, (variable,))
    own_cells = np.split(np.argsort(member, kind="stable"), np.cumsum(np.bincount(member))[:-1])
    if size * len(member) / len(own_cells) > MAX_CELLS:
        raise RefvarError(f"With {variable}={size:,}, a study would have over {MAX_CELLS:,} distinct rows.")
    others = [other for other in groupings if other != variable and not _lies_within(cells, other, variable)]
    design = np.column_stack([fixed.round(6), *(cells.rows[group_column(other)] for other in others)])

    def kind(own: np.ndarray) -> tuple:
        """Its conditions, and then which item it had in which, as a list of a Latin square has."""
        means = np.average(fixed[own], axis=0, weights=cells.total[own]).round(6)
        return tuple(means), np.unique(design[own][:, ::-1], axis=0).ravel().tolist()

    # Members of one kind stand together, so an even spread takes some of each.
    own_cells.sort(key=kind)
    copies = [own_cells[int((place + 0.5) * len(own_cells) / size)] for place in range(size)]
    taken, copy = np.concatenate(copies), np.repeat(np.arange(size), list(map(len, copies)))
    rows = cells.rows.iloc[taken].reset_index(drop=True)
    for other in groupings:
        # Such a group is new in each copy.
        if _lies_within(cells, other, variable):
            codes = rows[group_column(other)].to_numpy()
            rows[group_column(other)] = pd.factorize(copy * (codes.max() + 1) + codes)[0]
    return Cells(rows, cells.chosen[taken], cells.total[taken])


def _design_of(model: Regression, sizes: Mapping[str, int], formula: Formula) -> Choice:
    choice = model.choice
    cells = replace(
        choice.cells, rows=choice.cells.rows.assign(**{"real cell": range(len(choice.cells.total))})
    )
    for variable, size in sizes.items():
        cells = _resized(cells, variable, size, formula.grouping_variables, model.matrix(cells.rows))
    if len(Span(model.matrix(cells.rows)).kept) < model.rank:
        raise RefvarError("So small a study would lack some of the conditions. Choose a larger --size.")
    blocks = [
        replace(
            one,
            groups=group_numbers(cells.rows, one.written.grouping),
            matrix=one.matrix[cells.rows["real cell"]],
        )
        for one in choice.blocks
    ]
    return replace(choice, cells=cells, patterns=cells, blocks=blocks)


def _tested_term(formula: Formula, text: str) -> Term:
    known = {term_name(term): term for term in formula.terms if term != INTERCEPT}
    typed = [set(term) for term in read_formula(f"y ~ {text}").terms if term]
    name = next((name for name, term in known.items() if [set(term)] == typed), text)
    check_choice("term", name, known)
    return known[name]


def _sizes(given: Mapping[str, str | int | Sequence[int]], formula: Formula) -> dict[str, list[int]]:
    sizes = {}
    for name, listed in given.items():
        check_choice("grouping for --size", column_name(name), formula.grouping_variables)
        texts = names_in([str(one) for one in np.ravel(listed)])
        if not texts or not all(text.isdecimal() and len(text) < 10 and int(text) > 1 for text in texts):
            raise RefvarError(f"--size takes whole numbers from 2 on, as in {name}=40,80.")
        sizes[column_name(name)] = list(map(int, texts))
    return sizes


def _true_coefficients(model: Regression, term: Term, effect: float | None) -> tuple[Floats, float]:
    """With the term's largest coefficient, to which the others keep their proportion."""
    coefficients = model.coefficients.copy()
    own = np.array([model.design.column_terms[place] == term for place in model.columns.kept])
    if not own.any():
        raise RefvarError(f"{term_name(term)} follows from the other terms, so it has no test.")
    place = np.abs(coefficients[own]).argmax()
    if effect is not None:
        largest = coefficients[own][place]
        coefficients[own] = effect * (coefficients[own] / largest if largest else np.eye(own.sum())[place])
        # The other terms make up for the change on average. Otherwise another slope for the year would move every
        # row's log-odds by thousands.
        cells = model.choice.cells
        weighted = model.matrix(cells.rows) * np.sqrt(cells.total)[:, None]
        change = weighted @ (coefficients - model.coefficients)
        coefficients[~own] -= np.linalg.lstsq(weighted[:, ~own], change)[0]
    return coefficients, float(coefficients[own][place])


def power(
    data: Data,
    formula: Formula,
    term_text: str,
    given_sizes: Mapping[str, str | int | Sequence[int]],
    effect: float | None,
    simulations: int,
    seed: int,
) -> pd.DataFrame:
    check_at_least("The number of simulations", simulations, 10)
    term, sizes, notices = _tested_term(formula, term_text), _sizes(given_sizes, formula), Notices()
    studies = [dict(zip(sizes, numbers, strict=True)) for numbers in product(*sizes.values())]
    if len(studies) * simulations > MAX_FITS or not abs(effect or 0) <= MAX_EFFECT:
        raise RefvarError(
            f"The limits are {MAX_FITS:,} simulations in all, and an effect of {MAX_EFFECT} log-odds."
        )
    # Under these contrasts, a coefficient is a difference between two values.
    rows = read_model_rows(data, formula, Presentation("deviation"), notices)
    if rows.outcome.choices[1:]:
        raise RefvarError(
            "Power is of one two-way choice. Write one form, such as pronoun, to the left of ~."
        )
    terms, without = map(list, compared_terms(formula.terms, term, rows.coding))
    if left_out := [term_name(one) for one in formula.terms if one not in terms]:
        notices.add(
            "left_out", f"As in its test, the model of {term_name(term)} leaves out {', '.join(left_out)}."
        )
    step = unfitted_step(replace(formula, terms=terms), rows, *rows.outcome.choices[0], notices)
    model = step.regression
    if model.design.terms != terms or not without:
        raise RefvarError(
            "A factor of the formula has one value, or the term is the only one. Change the formula."
        )
    fit_all([model])
    diagnose(step, rows, notices)
    if model.direction.any():
        cause = next(str(row["message"]) for row in notices.rows if row["kind"] == "separation")
        raise RefvarError(f"Nothing can be simulated from an infinite effect. {cause}")
    coefficients, true_effect = _true_coefficients(model, term, effect)
    designs, table = [_design_of(model, study, formula) for study in studies], []
    notices.warn()
    for study, choice in zip(studies, designs, strict=True):
        log_odds = model.matrix(choice.cells.rows) @ coefficients + choice.offset(choice.cells.rows)
        trials = (
            Trial(choice, terms, without, log_odds, model.group_covariances, (seed, *study.values(), number))
            for number in range(simulations)
        )
        results = Parallel(-1, return_as="generator", max_nbytes=None)(map(delayed(_run), trials))
        p, singular = np.array(list(tracked(results, "Simulating", simulations))).T
        found = int((p < SIGNIFICANCE).sum())
        table.append(
            {
                name + "_" * (name in RESULTS): len(set(choice.cells.rows[group_column(name)]))
                for name in formula.grouping_variables
            }
            | {
                "n": int(choice.cells.total.sum()),
                "effect": true_effect,
                "power": found / simulations,
                # Clopper and Pearson's interval.
                "low": betaincinv(found, simulations - found + 1, 0.025) if found else 0.0,
                "high": betaincinv(found + 1, simulations - found, 0.975) if found < simulations else 1.0,
                "simulations": simulations,
                "singular": int(singular.sum()),
                "failed": int(np.isnan(p).sum()),
            }
        )
    return pd.DataFrame(table)
