"""The verbs that say what conditions the choice of form."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from refvar.api.analyses import Analyses
from refvar.api.guarding import writes_files
from refvar.arguments import comma_separated
from refvar.errors import RefvarError, check_choice
from refvar.resources import sql_text
from refvar.store.access import reading, writing

if TYPE_CHECKING:
    import pandas as pd

TABLES = ("coefficients", "tests", "groups", "fit", "collinearity", "weights", "effects", "notices")


class Explaining(Analyses):
    @writes_files
    @writing
    def explain(
        self,
        source: str,
        formula: str | None = None,
        *,
        where: str | None = None,
        show: str = "coefficients",
        reference: Mapping[str, str] | None = None,
        contrasts: str | None = None,
        name: str | None = None,
        out: str | Path | None = None,
        glmer: str | Path | None = None,
        features: str | None = None,
    ) -> pd.DataFrame:
        """Fit and store a mixed-effects logistic regression of `source`, and return the table that `show` names.

        `formula` is lme4's, such as "pronoun ~ animacy + (1 | document)"; the default has the source's known features
        and natural groups. `where` is an SQL condition on the rows, and `features` names a feature set. `show` is
        coefficients, tests, groups, fit, collinearity, weights, effects or notices. `reference` maps a factor to its
        reference value. `contrasts` is treatment, or sum, which weights imply. `name` keeps the result apart from the
        source's other regressions. The folder `out` gets a page, figures and tables; the folder `glmer` gets the rows
        and an R script. `.attrs` has the stored "run", the "formula" and a journal's table as "latex".
        """
        from refvar.analysis.explain.explaining import Question, explain
        from refvar.report.explain_page import write_explanation
        from refvar.report.explain_table import journal_tables, latex_tables

        check_choice("table", show, TABLES)
        if show == "weights" and contrasts not in (None, "sum"):
            raise RefvarError("Factor weights need sum contrasts. Leave out --contrasts.")
        contrasts = contrasts or ("sum" if show == "weights" else "treatment")
        question, stem = Question(source, formula, where, reference or {}, contrasts, name), name or "explain"
        with self._analysing(features, source) as store:
            run = explain(store, question, Path(glmer).expanduser() if glmer else None)
            if out:
                write_explanation(store, source, run, Path(out).expanduser(), stem)
            table = store.frame(sql_text(f"report/tables/explain_{show}"), {"run": run})
            table.attrs = {
                "run": run,
                "formula": store.value("SELECT formula FROM explain_fits WHERE run = ?", [run]),
                "latex": latex_tables(journal_tables(store, run), stem),
            }
        return table

    @reading
    def suggest_features(
        self, source: str, candidates: str | Sequence[str] | None = None, *, features: str | None = None
    ) -> pd.DataFrame:
        """Search forward for the features that best predict the form in `source`, and return what each step adds.

        `candidates` are SQL expressions, as in `add_features`; the default is every column that does not give the form
        away. `features` names the feature set whose forms and condition count. `.attrs` has the chosen definitions as
        "by", and the `refvar features add` line as "command".
        """
        from refvar.analysis.explain.suggesting import suggest_features

        with self._analysing(features, source) as store:
            return suggest_features(store, source, comma_separated(candidates))
