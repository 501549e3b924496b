"""Fits a formula to some data, and stores the result."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from refvar.db.results import Results, run_name, save_run
from refvar.db.sources import object_note
from refvar.errors import RefvarError
from refvar.explain.data import COUNT, Data, Sources
from refvar.explain.diagnostics import diagnose
from refvar.explain.effects import effect_rows
from refvar.explain.members import MAX_MEMBERS, member_names, member_rows
from refvar.explain.models.formula import Formula, read_formula
from refvar.explain.models.regression import fit_and_test
from refvar.explain.nesting import check_nested, comparison_rows, other_formula, side_by_side_rows
from refvar.explain.notices import Notices
from refvar.explain.pairs import pair_rows, read_pairs
from refvar.explain.r_script import r_files
from refvar.explain.rows import ModelRows, Presentation, read_model_rows
from refvar.explain.steps import (
    Row,
    Step,
    coefficient_rows,
    correlation_rows,
    fit_row,
    group_rows,
    term_rows,
    unfitted_step,
)
from refvar.features.privacy import without_ids

# A column that is unknown more often than this would cost the model too many rows.
MAX_UNKNOWN_SHARE = 0.2


def _divides_alike(tally: pd.DataFrame, a: str, b: str) -> bool:
    return tally[a].nunique() == tally[b].nunique() == len(tally[[a, b]].dropna().drop_duplicates())


def _written(name: str) -> str:
    return f"`{name}`" if re.fullmatch(r"[0-9]+", name) else name


def default_formula(data: Data, notices: Notices) -> str:
    assert isinstance(data, Sources)
    natural_groups = data.natural_groups()
    names = [name for name in data.feature_set.features if name not in natural_groups]
    names += ["source"] * (len(data.parts) > 1) + natural_groups
    tally = data.tally(list(dict.fromkeys([*names, "source"])), natural_groups, Notices(), are_needed=False)
    total = tally[COUNT].sum()
    features: list[str] = []
    groups: list[str] = []
    left_out: list[str] = []
    for name in names:
        unknown = tally[COUNT][tally[name].isna()].sum() / total
        if unknown > MAX_UNKNOWN_SHARE or tally["source"][tally[name].notna()].nunique() < len(data.parts):
            # A source with no such groups at all needs no telling.
            if unknown < 1 or name not in natural_groups:
                left_out.append(f"{name} is unknown for {unknown:.0%} of the {data.unit}")
        elif tally[name].nunique() < 2:
            left_out.append(f"{name} has one value")
        elif name not in natural_groups:
            features.append(name)
        elif tally[name].nunique() == total:
            left_out.append(f"no {name} occurs twice")
        elif same := [group for group in groups if _divides_alike(tally, group, name)]:
            left_out.append(f"{name} divides the {data.unit} as {same[0]} does")
        else:
            groups.append(name)
    formula = "form ~ " + " + ".join(
        [*(map(_written, features) if features else "1"), *(f"(1 | {g})" for g in groups)]
    )
    notices.add("formula", f"No formula was given, so this one was used: {formula}")
    if left_out:
        notices.add("left_out", f"Not in that formula: {'; '.join(left_out)}.")
    return formula


@dataclass(frozen=True)
class Question:
    formula: str | None = None
    presentation: Presentation = field(default_factory=Presentation)
    pairs: Sequence[str] = ()
    against: str | None = None
    # Keeps the result apart from the source's other regressions.
    name: str | None = None
    # Whether the terminal is told which number stands for which person.
    tells_key: bool = False

    def __post_init__(self) -> None:
        if self.name is not None and not re.fullmatch(r"\w{1,40}", self.name):
            raise RefvarError(f"A model's name has 1 to 40 letters, digits or _, unlike {self.name!r}.")
        for text in self.pairs:
            read_pairs(text)


def _fitted(
    formulas: list[Formula], rows: ModelRows, outcome: str, against: list[str], notices: Notices
) -> list[Step]:
    """The model, and then the one that it is tested against, if any. The notices are about the first."""
    step = unfitted_step(formulas[0], rows, outcome, against, notices)
    others = [unfitted_step(formula, rows, outcome, against, Notices()) for formula in formulas[1:]]
    for other in others:
        check_nested(step.regression, other.regression)
    step.tests.update(fit_and_test(step.regression, *(other.regression for other in others)))
    diagnose(step, rows, notices)
    for other in others:
        diagnose(other, rows, found := Notices())
        for row in (row for row in found.rows if row not in notices.rows or row["kind"] == "singular"):
            notices.add(f"other_{row['kind']}", f"In the other model: {row['message']}", outcome)
    return [step, *others]


def explain(data: Data, question: Question, for_r: bool = False) -> tuple[str, dict[str, bytes]]:
    """Returns the name of the stored run and, `for_r`, the files with which lme4 fits the same models."""
    store, notices = data.store, Notices()
    formula = read_formula(default_formula(data, notices) if question.formula is None else question.formula)
    formulas = [
        formula,
        *([other_formula(store, question.against, formula, data.name)] if question.against else []),
    ]
    rows = read_model_rows(data, formula.with_variables_of(formulas[-1]), question.presentation, notices)
    sources = [] if data.is_file else data.parts
    if any("object" in values for values in rows.coding.values.values()) and (
        note := object_note(store, *sources)
    ):
        notices.add("object", note)
    settings = {
        "formula": formula.text,
        "condition": without_ids(
            store, data.condition, [name for one in formulas for name in one.grouping_variables]
        ),
        "contrasts": rows.coding.contrasts,
    }
    results: Results = defaultdict(list)

    def add(table: str, new: Iterable[Row], **shared: str) -> None:
        stored = results[f"explain_{table}"]
        stored += [shared | row | {"position": place} for place, row in enumerate(new, len(stored) + 1)]

    steps, names = [], member_names(rows, formula.grouping_variables, tells_key=question.tells_key)
    for outcome, against in rows.outcome.choices:
        step, *others = both = _fitted(formulas, rows, outcome, against, notices)
        steps.append(step)
        tables = {
            "fits": [{"source": data.name} | settings | fit_row(step, rows)],
            "coefficients": coefficient_rows(step),
            "terms": term_rows(step),
            "groups": group_rows(step),
            "correlations": correlation_rows(step),
            "members": member_rows(step, names),
            "pairs": (row for text in question.pairs for row in pair_rows(step.regression, text)),
            "comparisons": comparison_rows(both, formulas, rows, notices) if others else [],
            "side_by_side": side_by_side_rows(both) if others else [],
        }
        for table, new in tables.items():
            add(table, new, outcome=outcome)
        for block in step.regression.choice.blocks if question.tells_key else ():
            if block.group_count > MAX_MEMBERS:
                notices.add("left_out", f"{block.label} has over {MAX_MEMBERS:,} groups, too many to list.")
    add("effects", effect_rows(steps, rows, notices))
    add("notices", notices.rows)
    run = run_name(store, f"explain.{question.name}" if question.name else "explain", data.name)
    reference = {name: rows.coding.values[name][0] for name in question.presentation.first_values()}
    save_run(store, run, sources, None, settings | {"reference": reference}, results)
    notices.warn()
    return run, r_files(steps, rows) if for_r else {}
