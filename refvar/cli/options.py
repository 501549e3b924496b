"""The options that commands share, and the printing of a result."""

import sys
from collections.abc import Callable
from enum import StrEnum
from functools import partial, update_wrapper
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

from refvar.api import connect
from refvar.errors import RefvarError
from refvar.tabular.formats import Table, file_format

if TYPE_CHECKING:
    import pandas as pd


class TableFormat(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


Db = Annotated[Path, typer.Option("--db", envvar="REFVAR_DB", help="The database file.")]
Format = Annotated[TableFormat | None, typer.Option("--format", help="How to print the table.")]
Output = Annotated[
    Path | None, typer.Option("--output", help="Write to a .csv, .json, .parquet, .md or .tex file.")
]
Data = Annotated[Path | None, typer.Option(help="Folder with the full data, from `refvar fetch papers`.")]
ReportFolder = Annotated[Path, typer.Option("--out", help="Folder for the report, its figures and tables.")]
Seed = Annotated[int, typer.Option(min=0, help="The random seed.")]
Splits = Annotated[int, typer.Option(min=1, help="Number of random 50/50 splits.")]
Training = Annotated[
    str, typer.Option(help="auto, counts, rows, or literal (rows, CatBoost's own encoding).")
]
Features = Annotated[str | None, typer.Option(help="A feature set, from `refvar features add`.")]
Replace = Annotated[bool, typer.Option("--replace", help="Replace what already has this name.")]
Encoding = Annotated[
    str | None, typer.Option(help="Of the text files that are read, such as windows-1252. Default: utf-8.")
]

# A DataFrame. Typer evaluates annotations, and importing pandas would slow every command.
Frame: TypeAlias = Any

HISTORY_HELP = "Which mentions are antecedents: all, or kept (the papers' rule)."
DATABASE = Path("refvar.duckdb")
REPORT_FOLDER = Path("refvar-report")


def pairs(option: str, given: list[str] | None) -> dict[str, str]:
    """The values of a repeatable NAME=VALUE option."""
    found: dict[str, str] = {}
    for pair in given or []:
        name, equals, value = pair.partition("=")
        if not equals or name.strip() in found:
            raise RefvarError(f"{option} takes NAME=VALUE, once for each name, unlike {pair!r}.")
        found[name.strip()] = value.strip()
    return found


def is_for_reading(format: TableFormat | None, output: Path | None) -> bool:
    """Whether a person reads the output, so that it may hold more than one table."""
    return not output and format in (None, "table")


def show(result: "Table | pd.DataFrame", format: TableFormat | None, output: Path | None) -> None:
    table = result if isinstance(result, Table) else Table.of(result)
    if output:
        table.write(output, file_format(output, format))
    else:
        sys.stdout.write(table.rendered(format or "table"))


def printing(verb: Callable[..., Any], *, read_only: bool) -> Callable[..., None]:
    """A command from a function that takes the open database, then its options, and returns a table."""

    def command(*, db: Db = DATABASE, format: Format = None, output: Output = None, **options: Any) -> None:
        with connect(db, read_only=read_only) as database:
            table = verb(database, **options)
        show(table, format, output)

    own = list(signature(verb).parameters.values())[1:]
    shared = list(signature(command).parameters.values())[:-1]
    update_wrapper(command, verb)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared)}
    command.__signature__ = Signature([*own, *shared])  # type: ignore[attr-defined]
    return command


reads = partial(printing, read_only=True)
writes = partial(printing, read_only=False)
