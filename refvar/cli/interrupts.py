"""Turns Ctrl-C into one line, whatever the library that was at work makes of it."""

import _thread
import os
import signal
import socket
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

EXIT_CODE = 130
MESSAGE = "Interrupted."
SECONDS_TO_RETRY = 0.1
# It is only simulated, so any signal will do that every system has and that no user sends.
RETRY_SIGNAL = signal.SIGABRT


def _stop_queries() -> None:
    """DuckDB waits for its worker threads before it raises, and they go on unless they are told."""
    store = getattr(sys.modules.get("refvar.store.connection"), "Store", None)
    for one in list(store.all_open) if store else ():
        with suppress(Exception):
            one.connection.interrupt()


class _Interruption:
    """Raises KeyboardInterrupt until it takes effect. Finalisers drop it, and so do some imports."""

    def __init__(self) -> None:
        self.has_begun = False
        self.ended = threading.Event()

    def begin(self, *_: Any) -> None:
        self.has_begun = True
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        # Libraries warn of the jobs that they abandon.
        warnings.simplefilter("ignore")
        threading.excepthook = lambda _: None
        sys.unraisablehook = lambda _: None
        _stop_queries()
        signal.signal(RETRY_SIGNAL, self._raise_again)
        # Not threading.Thread, whose locks the interrupted code may hold.
        _thread.start_new_thread(self._retry, ())
        raise KeyboardInterrupt

    def _retry(self) -> None:
        while not self.ended.wait(SECONDS_TO_RETRY):
            _thread.interrupt_main(RETRY_SIGNAL)

    def _raise_again(self, *_: Any) -> None:
        is_cleaning_up = sys.exception() is not None
        if not is_cleaning_up and not self.ended.is_set():
            raise KeyboardInterrupt


@contextmanager
def _exiting_at_the_second_signal() -> Iterator[None]:
    """Some queries never give Python's handler its turn. The signal still arrives, as a byte on a socket."""
    listener, sender = socket.socketpair()
    sender.setblocking(False)

    def watch() -> None:
        presses = 0
        with listener:
            while signals := listener.recv(64):
                presses += signals.count(signal.SIGINT)
                if presses > 1:
                    print(MESSAGE, file=sys.stderr, flush=True)
                    os._exit(EXIT_CODE)

    threading.Thread(target=watch, daemon=True).start()
    with sender:
        before = signal.set_wakeup_fd(sender.fileno())
        try:
            yield
        finally:
            signal.set_wakeup_fd(before)


@contextmanager
def ending_quietly() -> Iterator[None]:
    """The block unwinds as usual, so transactions roll back and temporary files go. A second Ctrl-C ends it at once."""
    interruption = _Interruption()
    # A job in the background ignores Ctrl-C, and a program that calls this may handle it itself.
    is_ours = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
    if is_ours:
        signal.signal(signal.SIGINT, interruption.begin)
    try:
        with _exiting_at_the_second_signal() if is_ours else nullcontext():
            yield
    except BaseException as error:
        # DuckDB raises a RuntimeError in its place, and a half-imported library an ImportError.
        if not (interruption.has_begun or isinstance(error, KeyboardInterrupt)):
            raise
        print(MESSAGE, file=sys.stderr)
        sys.exit(EXIT_CODE)
    finally:
        interruption.ended.set()
        if is_ours and not interruption.has_begun:
            signal.signal(signal.SIGINT, signal.default_int_handler)
