"""Makes two runs for one source take turns, since they would pay for the same requests twice."""

import hashlib
import logging
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from refvar.study.llm.job import Job

log = logging.getLogger("refvar")

POLL_SECONDS = 0.2


def _is_taken(lock: sqlite3.Connection) -> bool:
    try:
        lock.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


@contextmanager
def turn_for(job: Job, database_file: Path | None) -> Iterator[None]:
    """An empty SQLite file is a lock that works on every system, and that a killed process gives up."""
    with ExitStack() as held:
        # Without a lock, a second reply to one request is still refused when it comes to be stored.
        with suppress(sqlite3.Error, OSError):
            if database_file:
                name = hashlib.sha256(bytes(database_file / job.source)).hexdigest()[:16]
                path = Path(tempfile.gettempdir()) / f"refvar-{name}.lock"
                lock = held.enter_context(closing(sqlite3.connect(path, timeout=POLL_SECONDS)))
                if _is_taken(lock):
                    log.warning("Another run is asking for %s. Waiting for it to finish.", job.source)
                    while _is_taken(lock):
                        pass
        yield
