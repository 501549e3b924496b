"""The `refvar` command: a thin layer over the Python API."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from refvar.errors import RefvarError, WorseError

EXIT_WORSE = 3
EXIT_INTERRUPTED = 130


@contextmanager
def _stopping_at_ctrl_c() -> Iterator[None]:
    """The block unwinds as usual, so transactions roll back and temporary files go. A second Ctrl-C ends it at once."""
    was_pressed = has_stored = False

    def stop(*_: Any) -> None:
        nonlocal was_pressed, has_stored
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        store = getattr(sys.modules.get("refvar.db.connection"), "Store", None)
        if store and store.is_committing:
            print("The change is being stored. Press Ctrl-C again to end at once.", file=sys.stderr)
            return
        was_pressed, has_stored = True, bool(store and store.has_committed)
        # DuckDB waits for its worker threads before it raises, and they go on unless they are told.
        for one in list(store.all_open) if store else ():
            with suppress(Exception):
                one.connection.interrupt()
        raise KeyboardInterrupt

    # A job in the background ignores Ctrl-C, and a program that calls this may handle it itself.
    is_main_thread = threading.current_thread() is threading.main_thread()
    if is_ours := is_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, stop)
    try:
        yield
    except BaseException as error:
        # DuckDB raises a RuntimeError in its place, and a half-imported library an ImportError.
        if not (was_pressed or isinstance(error, KeyboardInterrupt)):
            raise
        stored = " The database had already been changed, and that change stays." if has_stored else ""
        print(f"Interrupted.{stored}", file=sys.stderr)
        sys.exit(EXIT_INTERRUPTED)
    finally:
        if is_ours and not was_pressed:
            signal.signal(signal.SIGINT, signal.default_int_handler)


@contextmanager
def _logging_once() -> Iterator[None]:
    """The analyses of one report may each give the same warning."""
    log, handler, said = logging.getLogger("refvar"), logging.StreamHandler(), set[str]()

    def is_new(record: logging.LogRecord) -> bool:
        is_repeat = record.levelno == logging.WARNING and record.getMessage() in said
        said.add(record.getMessage())
        return not is_repeat

    handler.addFilter(is_new)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)


def main(arguments: list[str] | None = None) -> None:
    # By default, Python spends a twelfth of a command searching the libraries' objects for garbage.
    gc.set_threshold(20_000)
    # And as long again as it exits, when every file has been closed.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        with _stopping_at_ctrl_c(), _logging_once():
            # Imported only here, where Ctrl-C is already taken care of.
            from refvar.cli.commands import app

            app(arguments, prog_name="refvar")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except WorseError as error:
        print(f"\n{error}", file=sys.stderr)
        sys.exit(EXIT_WORSE)
    except (RefvarError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
