"""Turns Ctrl-C into one line, whatever the library that was at work makes of it."""

import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

EXIT_CODE = 130
MESSAGE = "Interrupted."
SECONDS_TO_RETRY = 0.05


@contextmanager
def ending_quietly() -> Iterator[None]:
    """The block unwinds as usual, so transactions roll back and temporary files go. A second Ctrl-C ends it at once."""
    is_interrupted = False

    def interrupt(*_: Any) -> None:
        nonlocal is_interrupted
        is_interrupted = True
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        # Libraries warn of the jobs that they abandon.
        warnings.simplefilter("ignore")
        threading.excepthook = lambda _: None
        raise KeyboardInterrupt

    def unraisable(lost: Any) -> None:
        if not is_interrupted:
            usual_hook(lost)
        elif isinstance(lost.exc_value, KeyboardInterrupt):
            # Python drops an exception in a finaliser, and imports run many of those.
            signal.signal(signal.SIGINT, interrupt)
            retry = threading.Timer(SECONDS_TO_RETRY, signal.raise_signal, [signal.SIGINT])
            retry.daemon = True
            retry.start()

    # A job in the background ignores Ctrl-C, and a program that calls this may handle it itself.
    is_ours = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
    usual_hook, sys.unraisablehook = sys.unraisablehook, unraisable
    if is_ours:
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except BaseException as error:
        # DuckDB raises a RuntimeError in its place, and a half-imported library an ImportError.
        if not (is_interrupted or isinstance(error, KeyboardInterrupt)):
            raise
        print(MESSAGE, file=sys.stderr)
        sys.exit(EXIT_CODE)
    finally:
        if not is_interrupted:
            sys.unraisablehook = usual_hook
            if is_ours:
                signal.signal(signal.SIGINT, signal.default_int_handler)
