"""Fits a formula to a source, and stores the result."""

import logging
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from refvar.analysis.explain import result_rows
from refvar.analysis.explain.default_formula import default_formula
from refvar.analysis.explain.diagnostics import diagnose
from refvar.analysis.explain.effects import effect_rows
from refvar.analysis.explain.model_rows import read_model_rows
from refvar.analysis.explain.notices import Notices
from refvar.analysis.explain.r_script import r_files
from refvar.analysis.explain.steps import EVERY_FORM, fitted_steps, forms_in_sequence
from refvar.analysis.explain.tally import SourceColumns
from refvar.errors import RefvarError, check_choice
from refvar.featuresets.privacy import without_ids
from refvar.models.mixed.design import CONTRASTS
from refvar.models.mixed.formula import read_formula
from refvar.store.connection import Store
from refvar.store.results import run_name, save_run
from refvar.store.sources import object_note
from refvar.tabular.delimited import column_name

log = logging.getLogger("refvar")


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


def _numbered(rows: Iterable[result_rows.Row]) -> list[result_rows.Row]:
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
        | result_rows.fit_row(step)
        for place, step in enumerate(steps)
    )
    results = {
        table: _numbered({"outcome": step.outcome, **row} for step in steps for row in rows_of(step))
        for table, rows_of in (
            ("explain_coefficients", result_rows.coefficient_rows),
            ("explain_groups", result_rows.group_rows),
            ("explain_terms", result_rows.term_rows),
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
