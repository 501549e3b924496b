"""Makes a command from a method of the Python API. Its options and their help are the method's arguments."""

import os
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from inspect import Parameter, Signature, getdoc, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from refvar.database import DEFAULT_DATABASE, Database, connect
from refvar.errors import RefvarError
from refvar.files.formats import Table, file_format, rendered_pieces, write_long
from refvar.files.outputs import guarding

# A line under "Args:". One that `**options` takes has its type in brackets.
ARGUMENT_LINE = re.compile(r"^    (\w+)(?: \((\w+)\))?: (.+)$", re.MULTILINE)
# By how an annotation starts. Any other is text.
OPTION_TYPES: dict[str, Any] = {
    "bool": bool,
    "int": int,
    "float": float,
    "Sequence[int]": list[int],
    "Sequence[str]": list[str],
    "Mapping[": list[str],
}


class TableFormat(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


@dataclass(frozen=True)
class Printer:
    """Where a command's table goes."""

    format: TableFormat | None = None
    output: Path | None = None

    @property
    def is_for_reading(self) -> bool:
        """Whether a person reads the output, so that it may hold more than one table."""
        return not self.output and self.format in (None, "table")

    def show(self, result: Any) -> None:
        """Takes a Table or a DataFrame."""
        if self.output and isinstance(result, Table):
            result.write(self.output, self.format)
        elif self.output:
            write_long(result, self.output, file_format(self.output, self.format))
        elif isinstance(result, Table):
            sys.stdout.write(result.rendered(self.format or "table"))
        else:
            sys.stdout.writelines(rendered_pieces(result, self.format or "table"))


def _shared_options(
    db: Annotated[str, typer.Option(envvar="REFVAR_DB", help="The database file.")] = DEFAULT_DATABASE,
    format: Annotated[TableFormat | None, typer.Option(help="How to print the table.")] = None,
    output: Annotated[
        str | None, typer.Option(help="Write to a .csv, .json, .parquet, .md or .tex file.")
    ] = None,
) -> None:
    """Only its signature is used."""


def described_arguments(function: Callable[..., Any]) -> dict[str, tuple[str, str]]:
    """From the docstring: each argument's type, if it is given there, and its line."""
    lines = (getdoc(function) or "").partition("\nArgs:\n")[2]
    return {name: (kind, line) for name, kind, line in ARGUMENT_LINE.findall(lines)}


def pairs(option: str, given: list[str]) -> dict[str, str]:
    """The values of a repeatable NAME=VALUE option."""
    found: dict[str, str] = {}
    for pair in given:
        name, equals, value = pair.partition("=")
        if not equals or name.strip() in found:
            raise RefvarError(f"{option} takes NAME=VALUE, once for each name, unlike {pair!r}.")
        found[name.strip()] = value.strip()
    return found


def _parameter(own: Parameter, line: str, flag: str, arguments: list[str]) -> Parameter:
    kind = next((kind for start, kind in OPTION_TYPES.items() if str(own.annotation).startswith(start)), str)
    default = None if own.default == () or own.kind is Parameter.VAR_POSITIONAL else own.default
    info: Any
    if f"{own.name}..." in arguments or own.name in arguments:
        kind, info = kind if own.name in arguments else list[str], typer.Argument(help=line)
    else:
        info = typer.Option(flag, help=line + " Repeatable." * (kind in (list[str], list[int])))
    annotation = Annotated[kind | None, info]  # type: ignore[valid-type]
    return Parameter(own.name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def add_command(
    app: typer.Typer,
    name: str,
    verb: Callable[..., Any],
    arguments: str = "",
    *,
    flags: Mapping[str, str | None] | None = None,
    prints_table: bool = True,
    run: Callable[..., None] | None = None,
) -> None:
    """Add a command that calls `verb`, and shows what it gives.

    `arguments` lists those that take no flag, with ... after one that takes several values. `flags` has the flags
    that differ from their argument's name, and None for an argument that is for Python only. `run` does the calling
    and showing instead. It gets the database, a Printer, and the options; those that it annotates for Typer are added.
    """
    known, flags = signature(verb).parameters, flags or {}
    parameters, pair_flags = {}, {}
    for argument, (kind, line) in described_arguments(verb).items():
        own = known.get(argument) or Parameter(
            argument, Parameter.KEYWORD_ONLY, default=None, annotation=kind
        )
        if flag := flags.get(argument, f"--{argument.replace('_', '-')}"):
            parameters[argument] = _parameter(own, line, flag, arguments.split())
            if str(own.annotation).startswith("Mapping["):
                pair_flags[argument] = flag
    for own in signature(run).parameters.values() if run else ():
        if hasattr(own.annotation, "__metadata__"):
            parameters[own.name] = own.replace(kind=Parameter.KEYWORD_ONLY)
            pair_flags.pop(own.name, None)
    shared = list(signature(_shared_options).parameters.values())[: 3 if prints_table else "self" in known]

    def command(db: str = DEFAULT_DATABASE, format: TableFormat | None = None, **given: Any) -> None:
        output = given.pop("output") if prints_table else given.get("output")
        inputs = [value for key, value in given.items() if key != "output"]
        options = {key: value for key, value in given.items() if value is not None}
        options |= {key: pairs(flag, options[key]) for key, flag in pair_flags.items() if key in options}
        printer = Printer(format, Path(os.path.expanduser(output)) if output else None)
        with guarding(output, [], inputs, Path(db).expanduser()):
            # Only a journal's table comes as a Word document.
            if (
                printer.output
                and prints_table
                and (name, printer.output.suffix.lower()) != ("explain", ".docx")
            ):
                file_format(printer.output, format)
            with connect(db, read_only=not options.pop("write", True)) as database:
                (run or _calling(verb, prints_table))(database, printer, **options)

    command.__signature__ = Signature(  # type: ignore[attr-defined]
        [*parameters.values(), *(one.replace(kind=Parameter.KEYWORD_ONLY) for one in shared)]
    )
    # For the manual's reference.
    command.verb = verb  # type: ignore[attr-defined]
    command.__annotations__ = {one.name: one.annotation for one in (*parameters.values(), *shared)}
    summary = (getdoc(run) if run and run.__doc__ else getdoc(verb) or "") or ""
    # A query may begin with an SQL comment, which looks like an option.
    settings = {"ignore_unknown_options": "query" in parameters}
    app.command(name, help=summary.partition("\n")[0], context_settings=settings)(command)


def _calling(verb: Callable[..., Any], prints_table: bool) -> Callable[..., None]:
    def run(database: Database, printer: Printer, **options: Any) -> None:
        known = signature(verb).parameters
        owners: dict[str, list[object]] = {"Database": [database], "Studies": [database.study]}
        starred = [one.name for one in known.values() if one.kind is Parameter.VAR_POSITIONAL]
        values = [value for name in starred for value in options.pop(name, ())]
        result = verb(*owners.get(verb.__qualname__.partition(".")[0], []), *values, **options)
        if prints_table:
            printer.show(result)
        elif result is not None:
            typer.echo("\n".join(map(str, result)) if isinstance(result, list) else result)

    return run
