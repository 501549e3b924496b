"""Checks every command's outputs before it starts. The options are known by their names, so no command can forget."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import Any

import typer

from refvar.errors import RefvarError
from refvar.outputs import check_folder, guarding, is_same_file, note_input
from refvar.store.connection import Store
from refvar.tabular.formats import file_format

FOLDER_OPTIONS = ("out", "glmer")
QUOTED = re.compile(r"'((?:[^']|'')+)'")


def _names_in(value: Any) -> Iterator[str | Path]:
    """Whatever in an option's value may name a file. A condition in SQL can read one."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from _names_in(item)
    elif isinstance(value, Path):
        yield value
    elif isinstance(value, str):
        yield "/dev/stdin" if value == "-" else value
        yield from (name.replace("''", "'") for name in QUOTED.findall(value))


def _check_format(output: Path, format: str | None) -> None:
    if output.suffix.lower() in (".duckdb", ".db", ".xlsx"):
        raise RefvarError(
            f"--output cannot write {output.suffix} files. Use .csv, .json, .parquet, .md or .tex."
        )
    file_format(output, format)


def _check_out(command: str, path: Path, options: dict[str, Any]) -> None:
    """--out is a folder, except that a review's is a spreadsheet, and that a report's gives way to --output."""
    if command == "review":
        from refvar.answers.review import check_review_file

        check_review_file(path, options["read"])
    elif command != "report" or not options["output"]:
        check_folder(path)


def _guarded(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def checked_first(**options: Any) -> None:
        if output := options.get("output"):
            output = options["output"] = Path(os.path.expanduser(output))
        further = [Path(os.path.expanduser(options[name])) for name in FOLDER_OPTIONS if options.get(name)]
        given = [value for name, value in options.items() if name not in ("output", "db", *FOLDER_OPTIONS)]
        if output and any(is_same_file(output, other) for other in further):
            raise RefvarError(f"{output} is named for two outputs. Give each its own name.")
        with guarding(files=[output], databases=[options.get("db")]):
            for path in further:
                _check_out(command.__name__, path, options)
            # Only --output is held against these, since a study updates files that it has read.
            for name in _names_in(given):
                note_input(Path(os.path.expanduser(name)))
            if output and "format" in options:
                _check_format(output, options["format"])
            command(**options)

    return checked_first


def guard_commands(app: typer.Typer) -> None:
    for command in app.registered_commands:
        assert command.callback
        command.callback = _guarded(command.callback)
    for group in app.registered_groups:
        assert group.typer_instance
        guard_commands(group.typer_instance)


@contextmanager
def noting_files_opened(store: Store, output: Path | None) -> Iterator[None]:
    """Only DuckDB knows which files a query reads, through a pattern, a view or a name that it computes."""
    if output is None or not output.is_file():
        yield
        return
    store.execute("CALL enable_logging('FileSystem')")
    yield
    opened = []
    # The query may have ended the logging, or locked the settings.
    with suppress(RefvarError):
        opened = store.column("SELECT DISTINCT path FROM duckdb_logs_parsed('FileSystem')")
        store.execute("CALL disable_logging()")
    for name in opened:
        note_input(Path(name))
