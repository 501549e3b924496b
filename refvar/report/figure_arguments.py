"""Checks what a template gives to `figure`. A query would answer a mistyped name with fewer rows."""

import logging
from typing import Any

import pandas as pd

from refvar.arguments import listed
from refvar.errors import RefvarError, check_choice
from refvar.store.connection import PARAMETER, Store
from refvar.store.sources import kind_of

log = logging.getLogger("refvar")

OPTIONAL = {"originals", "by"}
HYPOTHESES = ("H1", "H2", "H5")


def checked_arguments(store: Store, kind: str, sql: str, given: dict[str, Any]) -> dict[str, Any]:
    """A value for each parameter of the figure's query."""
    taken = list(dict.fromkeys(name for name in PARAMETER.findall(sql) if name))
    for name in given:
        check_choice(f"argument of {kind}", name, [*taken, "name", "title", "caption"])
    arguments: dict[str, Any] = dict.fromkeys(taken) | given
    if missing := [name for name in taken if arguments[name] is None and name not in OPTIONAL]:
        raise RefvarError(f"The figure {kind} needs {' and '.join(f'{name}=' for name in missing)}.")
    for name, value in arguments.items():
        if name != "sources" and not isinstance(value, str | None):
            raise RefvarError(f"{name}= of {kind} takes one name in quotes, not {value!r}.")
    if "sources" in arguments:
        arguments["sources"] = listed(arguments["sources"])
        for source in arguments["sources"]:
            kind_of(store, source)
    # A run's results outlive its source.
    if "source" in arguments and "run" not in arguments:
        kind_of(store, arguments["source"])
    if (originals := arguments.get("originals")) is not None:
        kind_of(store, originals)
        if not store.value("SELECT count(*) FROM diffusion_matrix WHERE source = ?", [originals]):
            raise RefvarError(
                f"originals= needs an experiment whose slots have original forms, not {originals}."
            )
    if "hypothesis" in arguments:
        check_choice("hypothesis", arguments["hypothesis"], HYPOTHESES)
    return arguments


def _check_run(store: Store, arguments: dict[str, Any]) -> None:
    run, runs = arguments["run"], store.column("SELECT run FROM runs ORDER BY run")
    if run not in runs:
        raise RefvarError(f"There is no run named {run!r}. Runs: {', '.join(runs) or 'none yet'}.")
    if "source" in arguments:
        kind_of(store, arguments["source"])
    if "feature" in arguments:
        effects = "SELECT DISTINCT concat_ws(' by ', feature, by_feature) FROM explain_effects WHERE run = ?"
        asked = " by ".join(filter(None, (arguments["feature"], arguments["by"])))
        if known := sorted(store.column(effects, [run])):
            check_choice("effect", asked, known)


def check_rows(store: Store, kind: str, arguments: dict[str, Any], rows: pd.DataFrame) -> None:
    """Says why there is nothing to draw, or which of the sources the figure lacks."""
    if rows.empty:
        if "run" in arguments:
            _check_run(store, arguments)
        given = ", ".join(f"{name}={value!r}" for name, value in arguments.items() if value is not None)
        raise RefvarError(f"There is nothing to draw for {kind} with {given}.")
    for source in arguments.get("sources", []):
        if not rows["series"].isin([source, f"{source} (parallel)"]).any():
            log.warning("The figure %s leaves out %s, which has nothing kept.", kind, source)
