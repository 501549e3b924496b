"""Commands that compare sources, train on them and report on them."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from refvar.api import Database, connect
from refvar.cli.options import (
    DATABASE,
    REPORT_FOLDER,
    Db,
    Encoding,
    Features,
    Format,
    Frame,
    Output,
    ReportFolder,
    Seed,
    Splits,
    Training,
    is_for_reading,
    pairs,
    show,
    writes,
)
from refvar.tabular.formats import Table


def compare(
    a: str,
    b: str,
    where_a: Annotated[
        str | None, typer.Option(help="SQL condition on A, such as \"genre = 'news'\".")
    ] = None,
    where_b: Annotated[str | None, typer.Option(help="SQL condition on B.")] = None,
    min_count: Annotated[
        int, typer.Option(min=1, help="Compare categories with this many on each side.")
    ] = 1,
    summary: Annotated[bool, typer.Option("--summary", help="Give the means alone.")] = False,
    features: Features = None,
    seed: Seed = 0,
    db: Db = DATABASE,
    format: Format = None,
    output: Output = None,
) -> None:
    """Compare two sources, or parts of them, category by category."""
    import pandas as pd

    with connect(db, read_only=True) as database:
        categories = database.compare(
            a, b, where_a=where_a, where_b=where_b, min_count=min_count, features=features, seed=seed
        )
    means = pd.DataFrame(categories.attrs["summary"])
    if summary:
        show(means, format, output)
    elif not is_for_reading(format, output):
        show(categories, format, output)
        sys.stderr.write(Table.of(means).text())
    else:
        show(categories[["category", "coverage", "n_a", "n_b", "jsd", "sampling_alone"]], format, output)
        sys.stdout.write(f"\n{Table.of(means).text()}")


@writes
def train(
    database: Database,
    source: str,
    split_by: Annotated[
        str | None, typer.Option(help="mention or document, the default if the source has documents.")
    ] = None,
    against: Annotated[str | None, typer.Option(help="The experiment for the parallel evaluation.")] = None,
    splits: Splits = 20,
    training: Training = "auto",
    features: Features = None,
    seed: Seed = 0,
) -> Frame:
    """Run the 2022 evaluation of three learners on a source."""
    return database.train(
        source,
        split_by=split_by,
        against=against,
        splits=splits,
        training=training,
        features=features,
        seed=seed,
    )


def report(
    sources: Annotated[list[str] | None, typer.Argument(help="The sources; all of them by default.")] = None,
    out: ReportFolder = REPORT_FOLDER,
    template: Annotated[Path | None, typer.Option(help="Your Jinja2 template: .html, .md or .tex.")] = None,
    param: Annotated[list[str] | None, typer.Option(help="NAME=VALUE for the template. Repeatable.")] = None,
    output: Annotated[Path | None, typer.Option(help="The report's file, in place of --out.")] = None,
    splits: Annotated[
        int | None, typer.Option(min=0, help="Train afresh on this many splits; 0 for none.")
    ] = None,
    encoding: Encoding = None,
    features: Features = None,
    seed: Seed = 0,
    db: Db = DATABASE,
) -> None:
    """Write a report on sources, or render your own template."""
    with connect(db, read_only=template is not None) as database:
        path = database.report(
            *(sources or []),
            out=out,
            template=template,
            parameters=pairs("--param", param),
            output=output,
            splits=splits,
            encoding=encoding,
            features=features,
            seed=seed,
        )
    typer.echo(path)
