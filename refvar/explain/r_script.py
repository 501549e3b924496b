"""Writes a regression's rows, and an R script that fits the same models with lme4."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from refvar.explain.data import COUNT
from refvar.explain.models.design import Effect
from refvar.explain.models.formula import INTERCEPT, Predictor, Term
from refvar.explain.models.random_effects import RandomBlock, group_column
from refvar.explain.outcome import OUTCOME
from refvar.explain.rows import ModelRows
from refvar.explain.steps import Step
from refvar.files.delimited import column_name
from refvar.files.formats import Table, spreadsheet_text

ROWS_FILE, SCRIPT_FILE = "explain_rows.csv", "explain.R"
KEYWORDS = ("if", "else", "repeat", "while", "function", "for", "in", "next", "break")
DEVIATION = "contr.deviation <- function(n, ...) contr.treatment(n) - 1 / nrow(contr.treatment(n))"


def _heading(name: str) -> str:
    """The script keeps form and n for the outcome and its count."""
    return f"{name}_" if name in ("form", "n") else name


def _name(name: str) -> str:
    name = _heading(name)
    return name if re.fullmatch(r"[a-z][a-z0-9_]*", name) and name not in KEYWORDS else f"`{name}`"


def _string(text: str) -> str:
    return '"' + re.sub(r'[^ -~]|["\\]', lambda found: f"\\U{{{ord(found[0]):x}}}", text) + '"'


def _vector(texts: Iterable[str]) -> str:
    return f"c({', '.join(map(_string, texts))})"


def _predictor(predictor: Predictor, rows: ModelRows) -> str:
    if predictor not in rows.coding.scalings or not (rows.data.is_file and len(rows.dropped)):
        return predictor.written(_name)
    # It was scaled over rows that the file for R lacks.
    centre, spread = rows.coding.scalings[predictor]
    scaled = f"({predictor.inner.renamed(_name)} - {centre!r}) / {spread!r}"
    if predictor not in rows.coding.polynomials:
        return f"I({scaled})"
    weights = ", ".join(map(repr, rows.coding.polynomials[predictor].T.ravel().tolist()))
    return f"I(outer({scaled}, 0:{predictor.degree}, `^`) %*% matrix(c({weights}), {predictor.degree + 1}))"


def _terms(terms: list[Term], rows: ModelRows) -> list[str]:
    written = [":".join(_predictor(one, rows) for one in term) for term in terms if term]
    return ["1" if INTERCEPT in terms else "0", *written]


def _column(effect: Effect, step: Step, rows: ModelRows) -> str:
    """One uncorrelated slope. A factor's is written as a number, since lme4's || would correlate a factor's slopes."""
    cells, multipliers = step.regression.choice.cells.rows, []
    factors = [one for one in effect.term if rows.coding.is_factor(one)]
    for predictor in (one for one in effect.term if one not in factors):
        degree = f"[, {effect.degrees[predictor]}]" if predictor in effect.degrees else ""
        multipliers.append(_predictor(predictor, rows) + degree)
    for name, code in effect.codes.items():
        values = rows.coding.values[name]
        last = [one for one in rows.coding.alphabetical[name] if (cells[name] == one).any()][-1]
        own = f"({_name(name)} == {_string(values[code])})"
        is_contrast = name in effect.contrasted
        multipliers.append(f"({own} - ({_name(name)} == {_string(values[last])}))" if is_contrast else own)
    return f"0 + as.numeric({' * '.join(multipliers)})" if multipliers else "1"


def _random(block: RandomBlock, step: Step, rows: ModelRows) -> str:
    if block.written.is_correlated:
        varying = " + ".join(_terms(block.written.terms, rows))
    else:
        varying = _column(block.effects[0], step, rows)
    return f"({varying} | {':'.join(map(_name, block.written.grouping))})"


def _model(step: Step, rows: ModelRows) -> str:
    choice, model = step.regression.choice, _name(f"{column_name(step.outcome)}_model")
    right = _terms(step.regression.design.terms, rows)
    right += [f"offset({one.inner.parts[0].renamed(_name)})" for one in choice.offsets]
    right += [_random(block, step, rows) for block in choice.blocks]
    return (
        f"{model} <- {'glmer' if choice.blocks else 'glm'}(\n"
        f"  form == {_string(step.outcome)} ~ {' + '.join(right)},\n"
        f"  data = rows, subset = form %in% {_vector(step.forms)}, family = binomial"
        + (',\n  control = glmerControl(optimizer = "bobyqa")' if choice.blocks else "")
        + f"\n)\nprint(summary({model}))\n"
    )


def _typed(name: str, values: list[str] | None) -> str:
    column = f"rows${name}"
    if values is None:
        return f"{column} <- as.numeric({column})"
    in_file = list(map(spreadsheet_text, values))
    labels = f", labels = {_vector(values)}" if in_file != values else ""
    return f"{column} <- factor({column}, levels = {_vector(in_file)}{labels})"


def r_files(steps: list[Step], rows: ModelRows) -> dict[str, bytes]:
    columns, typing = {}, [_typed("form", steps[0].forms)]
    for name in rows.tally.columns:
        if name in rows.coded:
            values = rows.coding.values.get(name)
            columns[_heading(name)] = np.array(values)[rows.coded[name]] if values else rows.coded[name]
        elif group_column(name) in rows.coded:
            # The files are for sending to others, so every group is numbered.
            columns[_heading(name)], values = rows.coded[group_column(name)] + 1, None
        else:
            continue
        column = f"rows${_name(name)}"
        typing.append(_typed(_name(name), values) if name in rows.coded else f"{column} <- factor({column})")
    lines = [
        f"# The models of `refvar explain`, for checking with lme4. In this folder, run: Rscript {SCRIPT_FILE}",
        "library(lme4)",
        "",
        f'rows <- read.csv("{ROWS_FILE}", colClasses = "character", na.strings = character(),',
        '                 check.names = FALSE, encoding = "UTF-8")',
        "# A line of the file stands for n identical rows.",
        "rows <- rows[rep(seq_len(nrow(rows)), as.numeric(rows$n)), ]",
        *typing,
        *[DEVIATION] * (rows.coding.contrasts == "deviation"),
        f'options(contrasts = c("contr.{rows.coding.contrasts}", "contr.poly"))',
        "",
        "\n".join(_model(step, rows) for step in steps),
    ]
    frame = pd.DataFrame(columns | {"form": rows.tally[OUTCOME].astype(str), "n": rows.tally[COUNT]})
    table = Table.of(frame.sort_values(list(frame)))
    return {SCRIPT_FILE: "\n".join(lines).encode(), ROWS_FILE: table.csv().encode()}
