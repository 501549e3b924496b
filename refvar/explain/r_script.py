"""Writes a regression's rows, and an R script that fits the same models with lme4."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from refvar.explain.models.design import RandomEffect
from refvar.explain.models.formula import Node, Predictor, Term
from refvar.explain.rows import ModelRows
from refvar.explain.steps import Step
from refvar.files.formats import Table, spreadsheet_text

ROWS_FILE, SCRIPT_FILE = "explain_rows.csv", "explain.R"
KEYWORDS = ("if", "else", "repeat", "while", "function", "for", "in", "next", "break")


def _name(name: str) -> str:
    return name if re.fullmatch(r"[a-z][a-z0-9_]*", name) and name not in KEYWORDS else f"`{name}`"


def _string(text: str) -> str:
    return '"' + re.sub(r'[^ -~]|["\\]', lambda found: f"\\U{{{ord(found[0]):x}}}", text) + '"'


def _vector(texts: Iterable[str]) -> str:
    return f"c({', '.join(map(_string, texts))})"


def _with_r_names(node: Node) -> Node:
    text = _name(node.text) if node.kind == "name" else node.text
    return replace(node, text=text, parts=tuple(map(_with_r_names, node.parts)))


def _predictor(predictor: Predictor) -> str:
    return predictor.written_around(_with_r_names(predictor.inner))


def _term(term: Term) -> str:
    return ":".join(map(_predictor, term))


def _random_effect(random: RandomEffect, step: Step, rows: ModelRows) -> str:
    """A factor's slope is written as a number, since lme4's || would correlate a factor's slopes."""

    def multiplier(predictor: Predictor) -> str:
        name = predictor.variables[0]
        if not rows.coding.is_factor(predictor):
            return _predictor(predictor)
        values = rows.coding.values[name]
        own = f"({_name(name)} == {_string(values[random.effect.codes[name]])})"
        if rows.coding.contrasts == "sum" and name in random.effect.contrasted:
            last = values[np.max(step.regression.choice.cells.rows[name])]
            return f"I({own} - ({_name(name)} == {_string(last)}))"
        return f"as.numeric{own}"

    varying = "1" if random.is_intercept else f"0 + {':'.join(map(multiplier, random.effect.term))}"
    return f"({varying} | {':'.join(map(_name, random.grouping))})"


def _model(step: Step, rows: ModelRows) -> str:
    effects, model = step.regression.choice.effects, _name(f"{step.outcome}_model")
    fixed = list(map(_term, step.regression.design.terms[1:])) or ["1"]
    right = " + ".join([*fixed, *(_random_effect(effect, step, rows) for effect in effects)])
    return (
        f"{model} <- {'glmer' if effects else 'glm'}(\n"
        f"  form == {_string(step.outcome)} ~ {right},\n"
        f"  data = rows, subset = form %in% {_vector(step.forms)}, family = binomial"
        + (',\n  control = glmerControl(optimizer = "bobyqa")' if effects else "")
        + f"\n)\nprint(summary({model}))\n"
    )


def _typed(name: str, rows: ModelRows) -> str:
    column = f"rows${_name(name)}"
    if name not in rows.coded:
        return f"{column} <- factor({column})"
    if name not in rows.coding.values:
        return f"{column} <- as.numeric({column})"
    values = rows.coding.values[name]
    in_file = list(map(spreadsheet_text, values))
    labels = f", labels = {_vector(values)}" if in_file != values else ""
    return f"{column} <- factor({column}, levels = {_vector(in_file)}{labels})"


def r_files(steps: list[Step], rows: ModelRows) -> dict[str, bytes]:
    tally, names = rows.tally.copy(), list(rows.tally.columns.drop(["form", "n"]))
    for name in names:
        if name not in rows.coded:
            # The files are for sending to others, so every group is numbered.
            tally[name] = tally[name].cat.codes + 1
        elif name not in rows.coding.values:
            tally[name] = rows.coded[name]
    tally["form"] = tally["form"].astype(str)
    lines = [
        f"# The models of `refvar explain`, for checking with lme4. In this folder, run: Rscript {SCRIPT_FILE}",
        "library(lme4)",
        "",
        f'rows <- read.csv("{ROWS_FILE}", colClasses = "character", na.strings = character(),',
        '                 check.names = FALSE, encoding = "UTF-8")',
        "# A line of the file stands for n identical rows.",
        "rows <- rows[rep(seq_len(nrow(rows)), as.numeric(rows$n)), ]",
        *(_typed(name, rows) for name in names),
        f'options(contrasts = c("contr.{rows.coding.contrasts}", "contr.poly"))',
        "",
        "\n".join(_model(step, rows) for step in steps),
    ]
    table = Table.of(tally.sort_values(list(tally.columns)))
    return {SCRIPT_FILE: "\n".join(lines).encode(), ROWS_FILE: table.csv().encode()}
