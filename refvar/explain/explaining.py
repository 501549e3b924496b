"""Fits a formula to a source, and stores the result."""

import logging
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import pandas as pd

from refvar.db.connection import Store
from refvar.db.results import run_name, save_run
from refvar.db.sources import object_note
from refvar.errors import RefvarError, check_choice
from refvar.explain.diagnostics import diagnose
from refvar.explain.effects import effect_rows
from refvar.explain.models.design import CONTRASTS
from refvar.explain.models.formula import read_formula
from refvar.explain.r_script import r_files
from refvar.explain.rows import Notices, SourceColumns, read_model_rows
from refvar.explain.steps import (
    EVERY_FORM,
    Row,
    coefficient_rows,
    fit_row,
    fitted_steps,
    forms_in_sequence,
    group_rows,
    term_rows,
)
from refvar.features.privacy import without_ids
from refvar.files.delimited import column_name

log = logging.getLogger("refvar")

CORPUS_GROUPS = ("participant", "speaker", "document", "entity")
EXPERIMENT_GROUPS = ("participant", "slot")
# A column that is unknown more often than this would cost the model too many rows.
MAX_UNKNOWN_SHARE = 0.2


def _divides_alike(tally: pd.DataFrame, a: str, b: str) -> bool:
    return tally[a].nunique() == tally[b].nunique() == len(tally[[a, b]].dropna().drop_duplicates())


def _written(name: str) -> str:
    return f"`{name}`" if re.fullmatch(r"[0-9]+", name) else name


def default_formula(columns: SourceColumns, notices: Notices) -> str:
    natural_groups = EXPERIMENT_GROUPS if columns.is_experiment else CORPUS_GROUPS
    names = [*(name for name in columns.feature_set.features if name not in natural_groups), *natural_groups]
    tally = columns.known_tally(columns.expressions(names))
    total = tally["n"].sum()
    features: list[str] = []
    groups: list[str] = []
    left_out: list[str] = []
    for name in names:
        unknown = tally["n"][tally[name].isna()].sum() / total
        if unknown > MAX_UNKNOWN_SHARE:
            # A source with no such groups at all needs no telling.
            if unknown < 1 or name not in natural_groups:
                left_out.append(f"{name} is unknown for {unknown:.0%} of the {columns.unit}")
        elif tally[name].nunique() < 2:
            left_out.append(f"{name} has one value")
        elif name not in natural_groups:
            features.append(name)
        elif tally[name].nunique() == total:
            left_out.append(f"no {name} occurs twice")
        elif same := [group for group in groups if _divides_alike(tally, group, name)]:
            left_out.append(f"{name} divides the {columns.unit} as {same[0]} does")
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
    source: str
    formula: str | None = None
    where: str | None = None
    reference: Mapping[str, str] = field(default_factory=dict)
    contrasts: str = "treatment"
    # Keeps the result apart from the source's other regressions.
    name: str | None = None

    def __post_init__(self) -> None:
        check_choice("contrasts", self.contrasts, CONTRASTS)
        if not isinstance(self.reference, Mapping):
            raise RefvarError("reference maps a factor to a value, as in {'animacy': 'other'}.")
        if self.name is not None and not re.fullmatch(r"\w{1,40}", self.name):
            raise RefvarError(f"A model's name has 1 to 40 letters, digits or _, unlike {self.name!r}.")


def _numbered(rows: Iterable[Row]) -> list[Row]:
    return [{"position": position, **row} for position, row in enumerate(rows, 1)]


def explain(store: Store, question: Question, for_r: bool = False) -> tuple[str, dict[str, bytes]]:
    """Returns the name of the stored run and, `for_r`, the files with which lme4 fits the same models."""
    columns, notices = SourceColumns(store, question.source, question.where), Notices()
    formula = read_formula(
        default_formula(columns, notices) if question.formula is None else question.formula
    )
    forms = forms_in_sequence(store, columns.feature_set.inventory, formula.outcome)
    rows = read_model_rows(columns, formula, question.reference, question.contrasts, notices)
    if any("object" in values for values in rows.coding.values.values()) and (
        note := object_note(store, question.source)
    ):
        notices.add("object", note)
    steps = fitted_steps(formula, rows, forms, notices)
    for step in steps:
        diagnose(step, rows, notices)
    settings = {
        "formula": formula.text,
        "condition": without_ids(store, columns.whole_condition, formula.grouping_variables),
        "contrasts": question.contrasts,
    }
    fits = (
        {"outcome": step.outcome, "source": question.source, **settings}
        # A choice never had the rows whose form an earlier choice took.
        | {
            "dropped": int(
                rows.dropped.drop([earlier.outcome for earlier in steps[:place]], errors="ignore").sum()
            )
        }
        | fit_row(step)
        for place, step in enumerate(steps)
    )
    results = {
        table: _numbered({"outcome": step.outcome, **row} for step in steps for row in rows_of(step))
        for table, rows_of in (
            ("explain_coefficients", coefficient_rows),
            ("explain_groups", group_rows),
            ("explain_terms", term_rows),
        )
    }
    shown_forms = steps[0].forms if formula.outcome == EVERY_FORM else [formula.outcome]
    results |= {
        "explain_fits": _numbered(fits),
        "explain_effects": _numbered(effect_rows(steps, rows, shown_forms, notices)),
        "explain_notices": _numbered(notices.rows),
    }
    run = run_name(store, f"explain.{question.name}" if question.name else "explain", question.source)
    reference = {name: rows.coding.values[column_name(name)][0] for name in question.reference}
    save_run(store, run, [question.source], None, settings | {"reference": reference}, results)
    for line in notices.lines():
        log.warning("%s", line)
    return run, r_files(steps, rows) if for_r else {}
