"""Commands that say what conditions the choice of form."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from refvar.api import connect
from refvar.api.explaining import TABLES
from refvar.cli.options import DATABASE, Db, Features, Format, Output, is_for_reading, pairs, show
from refvar.outputs import write_text
from refvar.resources import sql_text
from refvar.tabular.formats import Table, file_format

SUMMARY = {"tests": "Likelihood-ratio tests", "groups": "Random effects", "fit": "Fit"}


def explain(
    source: str,
    formula: Annotated[
        str | None,
        typer.Option(help="As in lme4: 'pronoun ~ animacy + (1 | document)'. form models every form."),
    ] = None,
    where: Annotated[str | None, typer.Option(help="SQL condition on the rows.")] = None,
    table: Annotated[str | None, typer.Option("--show", help=f"One of {', '.join(TABLES)}.")] = None,
    reference: Annotated[
        list[str] | None, typer.Option(help="FACTOR=VALUE, such as grammatical_role=subject. Repeatable.")
    ] = None,
    contrasts: Annotated[
        str | None, typer.Option(help="treatment (the default), or sum for factor weights.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="Store it beside the source's other models, by this name.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Folder for a page, with its figures and tables.")] = None,
    glmer: Annotated[
        Path | None, typer.Option(help="Folder for the rows, and an R script that fits them.")
    ] = None,
    features: Features = None,
    db: Db = DATABASE,
    format: Format = None,
    output: Output = None,
) -> None:
    """Fit a mixed-effects logistic regression: which features condition the form, and how strongly."""
    is_for_journal = (
        output is not None and file_format(output, format) == "tex" and table in (None, "coefficients")
    )
    with connect(db) as database:
        result = database.explain(
            source,
            formula,
            where=where,
            show=table or "coefficients",
            reference=pairs("--reference", reference),
            contrasts=contrasts,
            name=name,
            out=out,
            glmer=glmer,
            features=features,
        )
        if output and is_for_journal:
            write_text(output, result.attrs["latex"])
            return
        show(result, format, output)
        if not table and is_for_reading(format, output):
            for part, heading in SUMMARY.items():
                rows = database.sql(sql_text(f"report/tables/explain_{part}"), {"run": result.attrs["run"]})
                sys.stdout.write(f"\n{heading}\n{Table.of(rows).text()}" if len(rows) else "")


def suggest_features(
    source: str,
    candidates: Annotated[
        str | None, typer.Option("--from", help="The features to try, as in --by. By default, every column.")
    ] = None,
    features: Features = None,
    db: Db = DATABASE,
    format: Format = None,
    output: Output = None,
) -> None:
    """Search for the features that make good categories for a source."""
    with connect(db, read_only=True) as database:
        steps = database.suggest_features(source, candidates, features=features)
    is_read = is_for_reading(format, output)
    show(steps.drop(columns="definition") if is_read else steps, format, output)
    advice = steps.attrs["command"] or "No feature gains more than its error."
    typer.echo(f"\n{advice}" if is_read else advice, err=not is_read)
