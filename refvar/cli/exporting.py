"""Commands that take the queries and the data elsewhere."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from refvar.api import Database, connect
from refvar.cli.options import DATABASE, HISTORY_HELP, Db, Features, Frame, pairs, reads
from refvar.errors import RefvarError


def export_sql(
    view: Annotated[str | None, typer.Argument(help="A view, from `refvar views`.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="A script with every table and view.")] = False,
    dialect: Annotated[str, typer.Option(help="duckdb, postgres or spark.")] = "duckdb",
    features: Features = None,
    schema: Annotated[str | None, typer.Option(help="The schema that holds the tables.")] = None,
    table: Annotated[
        list[str] | None, typer.Option(help="OURS=YOURS: read your table, laid out like one of refvar's.")
    ] = None,
    mentions: Annotated[str | None, typer.Option(help="Read your plain table of mentions.")] = None,
    columns: Annotated[
        str | None,
        typer.Option(help="Its columns, each NAME or OURS=YOURS, if not form and the five features."),
    ] = None,
    label: Annotated[list[str] | None, typer.Option(help="YOURS=OURS: map one of its labels.")] = None,
    name: Annotated[
        str | None, typer.Option(help="Its name as a source. The default is the table's.")
    ] = None,
    forms: Annotated[str | None, typer.Option(help="Its forms, such as 'zero, clitic, overt'.")] = None,
    history: Annotated[str | None, typer.Option(help=HISTORY_HELP)] = None,
    db: Db = DATABASE,
) -> None:
    """Print a view as one self-contained query."""
    if everything == (view is not None):
        raise RefvarError("Give either a view or --all.")
    with connect(db, read_only=True) as database:
        sql = database.export_sql(
            view,
            dialect=dialect,
            features=features,
            schema=schema,
            tables=pairs("--table", table),
            mentions=mentions,
            columns=columns,
            labels=pairs("--label", label),
            name=name,
            forms=forms,
            history=history,
        )
    sys.stdout.write(sql)


@reads
def export(
    database: Database,
    folder: Annotated[Path, typer.Argument(help="The folder for the files.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace the files of an earlier export.")
    ] = False,
) -> Frame:
    """Write the tables as Parquet files."""
    return database.export(folder, replace=replace)
