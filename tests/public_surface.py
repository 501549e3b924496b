"""Lists the commands and the public functions, which the manual and the docstrings must cover."""

import typer

import refvar
import refvar.spark
from refvar.cli.commands import app


def all_commands(group=None, prefix=()):
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from all_commands(command, (*prefix, name))
        else:
            yield (*prefix, name), command


def functions():
    for owner in (refvar, refvar.spark):
        yield from ((f"{owner.__name__}.{name}", getattr(owner, name)) for name in owner.__all__)
    owners = {"db": refvar.Database, "db.study": type(refvar.connect().study), "Predictor": refvar.Predictor}
    for label, owner in owners.items():
        yield from (
            (f"{label}.{name}", getattr(owner, name)) for name in dir(owner) if not name.startswith("_")
        )
