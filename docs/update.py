"""Rewrite the generated parts of the docs: python docs/update.py [DATA]

These are views.md, from the database's comments; the end of commands.md, from the docstrings; and the table under
each SQL block. The cookbook's last results are rewritten only with DATA, a folder with the papers' data,
multicast, gum, litbank and grec.
"""

import re
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterator
from inspect import Signature, getdoc, signature
from pathlib import Path
from typing import Any

import typer

import refvar
import refvar.spark
from refvar.cli.building import described_arguments
from refvar.cli.commands import app
from refvar.files.formats import Table

DOCS = Path(__file__).parent
REFERENCE_HEADING = "## Commands and methods\n"
REFERENCE_NOTE = """\
This list is generated from the docstrings, as `refvar COMMAND --help` is. Every command but `fetch` also takes `--db`,
and one that prints a table takes `--format` and `--output`. Where Python takes a dictionary, repeat the flag.
"""
SHARED_OPTIONS = ("db", "format", "output")
SQL_AND_RESULT = re.compile(r"(```sql\n((?:(?!```).*\n)+)```\n\n)(?:\|.*\n)+")


def reference(database: refvar.Database) -> str:
    sections = [
        "# Views and columns\n\nGenerated from the database's comments. `refvar views NAME` prints the same.\n"
    ]
    for view, description in database.views().to_numpy():
        sections.append(f"## {view}\n\n{description}\n\n{Table.of(database.views(view)).markdown()}")
    return "\n".join(sections)


def all_commands(group: Any = None, prefix: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from all_commands(command, (*prefix, name))
        else:
            yield (*prefix, name), command


def functions() -> Iterator[tuple[str, Any]]:
    for owner in (refvar, refvar.spark):
        yield from ((f"{owner.__name__}.{name}", getattr(owner, name)) for name in owner.__all__)
    owners = {"db": refvar.Database, "db.study": type(refvar.connect().study), "Predictor": refvar.Predictor}
    for label, owner in owners.items():
        yield from (
            (f"{label}.{name}", getattr(owner, name)) for name in dir(owner) if not name.startswith("_")
        )


def _cell(text: str) -> str:
    return text.replace("|", "\\|")


def _python_call(name: str, function: Callable[..., Any]) -> str:
    parameters = [one.replace(annotation=one.empty) for one in signature(function).parameters.values()]
    return f"`{name}{Signature([one for one in parameters if one.name != 'self'])}`"


def _entry(heading: str, name: str, function: Any, command: Any = None) -> str:
    """What a function does, and a row for each of its arguments and of its command's flags."""
    lines = {argument: line for argument, (_, line) in described_arguments(function).items()}
    flags = {one.name: one for one in command.params if not one.hidden} if command else {}
    rows = []
    for argument in dict.fromkeys(
        [*lines, *(flag for flag in flags if flag not in SHARED_OPTIONS or flags[flag].required)]
    ):
        flag = flags.get(argument)
        written = flag and (flag.opts[0] if flag.opts[0].startswith("-") else argument.upper())
        cells = [f"`{written}`" if written else ""] * bool(command) + [f"`{argument}`" * (argument in lines)]
        rows.append(f"| {' | '.join(cells)} | {_cell(lines.get(argument) or flag.help)} |\n")
    header = (
        "| Command | Python | Meaning |\n|---|---|---|\n"
        if command
        else "| Argument | Meaning |\n|---|---|\n"
    )
    about = (getdoc(function) or "").partition("\nArgs:")[0].strip()
    call = _python_call(name, function) if callable(function) else f"`{name}`"
    return f"### {heading}\n\n{call}\n\n{about}\n" + (f"\n{header}{''.join(rows)}" if rows else "")


def commands_page() -> str:
    page = (DOCS / "commands.md").read_text(encoding="utf-8").partition(REFERENCE_HEADING)[0]
    names = {function: name for name, function in functions() if callable(function) and name != "db.fetch"}
    entries = [
        _entry(f"refvar {' '.join(words)}", names[command.callback.verb], command.callback.verb, command)
        for words, command in all_commands()
    ]
    with_commands = {command.callback.verb for _, command in all_commands()}
    others = [
        _entry(name, name, function)
        for name, function in functions()
        if not isinstance(function, type) and function not in with_commands
    ]
    return "\n".join([page + REFERENCE_HEADING, REFERENCE_NOTE, *entries, "## Only in Python\n", *others])


def run_cookbook_commands(data: Path, database: str) -> None:
    text = (DOCS / "cookbook.md").read_text(encoding="utf-8").replace("\\\n", "")
    for line in re.findall(r"(?m)^refvar ((?:init|load|features) .*)", text):
        words = [word.replace("refvar-data", str(data)) for word in shlex.split(line)]
        app([*words, "--db", database], standalone_mode=False)


def generated_pages(data: Path | None = None) -> dict[Path, str]:
    with tempfile.TemporaryDirectory() as scratch, refvar.connect(f"{scratch}/docs.duckdb") as database:
        database.init()
        # Before the corpora add their own columns.
        views = reference(database)
        if data:
            run_cookbook_commands(data, f"{scratch}/docs.duckdb")

        def with_result(found: re.Match[str]) -> str:
            needs_data = "\nrefvar fetch " in found.string[: found.start()]
            if needs_data != bool(data):
                return found[0]
            return (
                found[1]
                + Table(*database._session.keep_open().columns_and_rows(found[2]), digits=3).markdown()
            )

        pages = {
            path: SQL_AND_RESULT.sub(with_result, path.read_text(encoding="utf-8"))
            for path in (DOCS / "cookbook.md", DOCS.parent / "README.md")
        }
        return pages | {DOCS / "views.md": views, DOCS / "commands.md": commands_page()}


if __name__ == "__main__":
    for data in (None, *map(Path, sys.argv[1:2])):
        for page, text in generated_pages(data).items():
            page.write_text(text, encoding="utf-8")
