"""The `refvar` command: a thin layer over the Python API."""

import gc
import io
import os
import sys
from typing import Any

from refvar.cli.interrupts import ending_quietly
from refvar.errors import RefvarError


def __getattr__(name: str) -> Any:
    if name == "app":
        from refvar.cli.commands import app

        return app
    raise AttributeError(f"module 'refvar.cli' has no attribute {name!r}")


def _run(arguments: list[str] | None) -> None:
    # Imported only here, where Ctrl-C is already taken care of.
    import logging

    from refvar.cli.commands import app

    log, handler = logging.getLogger("refvar"), logging.StreamHandler()
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        """The analyses of one report may each give the same warning."""
        is_repeat = record.levelno == logging.WARNING and record.getMessage() in said
        said.add(record.getMessage())
        return not is_repeat

    handler.addFilter(is_new)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="refvar")
    finally:
        log.removeHandler(handler)


def main(arguments: list[str] | None = None) -> None:
    # By default, Python spends a twelfth of a command searching the libraries' objects for garbage.
    gc.set_threshold(20_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        with ending_quietly():
            _run(arguments)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (RefvarError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
