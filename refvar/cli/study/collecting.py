"""The commands that put a study to people, and read their answers."""

from pathlib import Path
from typing import Annotated

import typer

from refvar.api import Database, connect
from refvar.cli.options import (
    DATABASE,
    Db,
    Encoding,
    Frame,
    writes,
)
from refvar.cli.study.options import Name, TopicsEncoding, app

Folder = Annotated[Path | None, typer.Option(help="Default: the study's folder.")]
CompletionCode = Annotated[
    str | None, typer.Option(help="Prolific's code, given once the answers are stored.")
]
Redirect = Annotated[str | None, typer.Option(help="An address to go to once the answers are stored.")]


@app.command()
def page(
    name: Name,
    out: Annotated[Path | None, typer.Option(help="Default: site/ in the study's folder.")] = None,
    datapipe: Annotated[
        str | None, typer.Option(help="The id of a DataPipe experiment to send answers to.")
    ] = None,
    post_to: Annotated[
        str | None, typer.Option(help="Another address that takes DataPipe's request.")
    ] = None,
    counter: Annotated[str | None, typer.Option(help="Another address that hands out lists in turn.")] = None,
    completion_code: CompletionCode = None,
    redirect: Redirect = None,
    encoding: TopicsEncoding = None,
    db: Db = DATABASE,
) -> None:
    """Write the pages that participants fill in, and index.html, which assigns them."""
    with connect(db) as database:
        paths = database.study.page(
            name,
            out,
            encoding=encoding,
            datapipe=datapipe,
            post_to=post_to,
            counter=counter,
            completion_code=completion_code,
            redirect=redirect,
        )
    typer.echo("\n".join(map(str, paths)))


@app.command()
def qualtrics(
    name: Name,
    out: Folder = None,
    completion_code: CompletionCode = None,
    redirect: Redirect = None,
    encoding: TopicsEncoding = None,
    db: Db = DATABASE,
) -> None:
    """Write the study as a survey that Qualtrics imports."""
    with connect(db) as database:
        paths = database.study.qualtrics(
            name, out, encoding=encoding, completion_code=completion_code, redirect=redirect
        )
    typer.echo("\n".join(map(str, paths)))


@app.command("import")
@writes
def import_answers(
    database: Database,
    name: Name,
    paths: Annotated[
        list[Path], typer.Argument(help="The page's files, Qualtrics exports, MTurk results, or folders.")
    ],
    source: Annotated[str | None, typer.Option(help="Default: NAME_human.")] = None,
    encoding: Encoding = None,
    on_conflict: Annotated[
        str, typer.Option(help="For different answers under one id: stop, keep-both or replace.")
    ] = "stop",
) -> Frame:
    """Read participants' answers."""
    return database.study.import_answers(
        name, paths, source=source, encoding=encoding, on_conflict=on_conflict
    )
