"""Commands for the built-in sources and the two papers."""

import textwrap
from pathlib import Path
from typing import Annotated

import typer

from refvar import fetching
from refvar.api import connect
from refvar.cli.options import (
    DATABASE,
    REPORT_FOLDER,
    Data,
    Db,
    Format,
    Output,
    ReportFolder,
    Seed,
    Splits,
    Training,
    show,
)

LINE_WIDTH = 78


def reproduce(
    data: Data = None,
    out: ReportFolder = REPORT_FOLDER,
    splits: Splits = 20,
    seed: Seed = 0,
    training: Training = "auto",
    db: Db = DATABASE,
    format: Format = None,
    output: Output = None,
) -> None:
    """Reproduce both papers, write the report, and say what was found."""
    with connect(db) as database:
        figures = database.reproduce(data, out, splits=splits, seed=seed, training=training)
        findings = "\n\n".join(textwrap.fill(sentence, LINE_WIDTH) for sentence in figures.attrs["findings"])
        if not (format or output):
            figures = database.sql(
                "SELECT paper, verdict, count(*) AS figures FROM reproduction GROUP BY ALL ORDER BY ALL"
            )
        show(figures, format, output)
    typer.echo(f"\n{findings}", err=bool(format or output))


def init(data: Data = None, db: Db = DATABASE, format: Format = None, output: Output = None) -> None:
    """Load the built-in sources, without training anything."""
    with connect(db) as database:
        sources = database.init(data)
    show(sources if format or output else sources.drop(columns="credit"), format, output)


def fetch(
    name: Annotated[str, typer.Argument(help="papers (wsj and vareg), wsj, vareg, gum or multicast.")],
    out: Annotated[Path, typer.Option(help="Folder to download into.")] = Path("refvar-data"),
    mirror: Annotated[
        str | None, typer.Option(envvar="REFVAR_MIRROR", help="A server with OWNER/REPOSITORY/COMMIT/PATH.")
    ] = None,
    db: Annotated[Path, typer.Option("--db", hidden=True)] = DATABASE,
) -> None:
    """Download a public data set, pinned and checksummed."""
    typer.echo(fetching.fetch(name, out, mirror=mirror))
