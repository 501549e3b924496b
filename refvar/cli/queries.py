"""Commands that ask the database questions."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from refvar.api import Database, connect
from refvar.cli.guarding import noting_files_opened
from refvar.cli.options import DATABASE, Db, Encoding, Features, Format, Frame, Output, reads, show
from refvar.errors import RefvarError
from refvar.store.access import Lock
from refvar.store.connection import Store
from refvar.tabular.formats import Table
from refvar.tabular.text import lines_of


def sql(
    query: Annotated[str | None, typer.Argument(help="The SQL, or - to read it from standard input.")] = None,
    file: Annotated[Path | None, typer.Option("--file", "-f", help="Read the SQL from a file.")] = None,
    write: Annotated[bool, typer.Option("--write", help="Allow the SQL to change the database.")] = False,
    encoding: Encoding = None,
    features: Features = None,
    db: Db = DATABASE,
    format: Format = None,
    output: Output = None,
) -> None:
    """Run SQL, read-only unless --write is given."""
    if (query is None) == (file is None):
        raise RefvarError("Give either a query or -f FILE.")
    text = "".join(lines_of(file, encoding)) if file else sys.stdin.read() if query == "-" else str(query)
    with connect(db, read_only=not write) as database, database._session.call(Lock.READ):
        database._say_what_is_left_out(text, features)
        with database._store().using(features) as store, noting_files_opened(store, output):
            # Plain rows, since importing pandas would take longer than most queries.
            table = Table(*database._session.run(text, Store.columns_and_rows))
    show(table, format, output)


@reads
def views(
    database: Database,
    name: Annotated[str | None, typer.Argument(help="A view, to list its columns.")] = None,
    features: Features = None,
) -> Frame:
    """List the views, or one view's columns."""
    return database.views(name, features=features)
