"""Holds the lock on a database file for as long as something in this process needs it, and no longer.

DuckDB fixes the lock when it opens a file, and lets a process open a file only once for writing. So all connections to
one file share a DuckDB that runs in memory, to which the file is attached and from which it is detached. Temporary
tables, settings and lazy relations belong to the connections, and outlast this.
"""

from __future__ import annotations

import logging
import weakref
from pathlib import Path
from threading import Condition, RLock, get_ident

import duckdb

from refvar import opening
from refvar.errors import RefvarError
from refvar.store.access import IDLE_DATABASE, Lock
from refvar.store.connection import Store, limit_memory

log = logging.getLogger("refvar")

_files: weakref.WeakValueDictionary[Path, SharedFile] = weakref.WeakValueDictionary()
_files_guard = RLock()


def shared_file(path: Path) -> SharedFile:
    real_path = path.resolve()
    with _files_guard:
        if (file := _files.get(real_path)) is None:
            file = _files[real_path] = SharedFile(real_path)
        return file


class SharedFile:
    def __init__(self, path: Path) -> None:
        self.path, self.lock = path, Lock.NONE
        self._root = opening.keep_limits(Store(duckdb.connect(config={"temp_directory": f"{path}.tmp"})))
        self._root.execute(f"ALTER DATABASE memory SET ALIAS TO {IDLE_DATABASE}; USE {IDLE_DATABASE}")
        limit_memory(self._root)
        self._threads_in_calls: list[int] = []
        self._queue: list[int] = []
        # The locks that connections keep between calls, by the connection's key.
        self._kept: dict[object, Lock] = {}
        self._changed = Condition()

    def new_connection(self, key: object) -> duckdb.DuckDBPyConnection:
        with self._changed:
            connection = self._root.connection.cursor()
        # A lazy relation can outlive the Database that made it, and its connection with it.
        weakref.finalize(connection, self.keep, key, Lock.NONE).atexit = False
        return connection

    def begin_call(self, lock: Lock, *, create: bool, wait: float) -> None:
        with self._changed:
            self._wait_for_turn(lock)
            self._threads_in_calls.append(get_ident())
            try:
                if self.lock < lock:
                    self._raise_to(lock, create, wait)
            except BaseException:
                self.end_call()
                raise

    def _wait_for_turn(self, lock: Lock) -> None:
        """Attaching the file anew would pull it from under another thread's query, so that waits for them to end.

        Later calls queue behind it, or a thread that reads without a pause would keep it waiting for ever.
        """
        thread = get_ident()

        def may_begin() -> bool:
            is_next = thread in self._threads_in_calls or self._queue[0] == thread
            return is_next and (self.lock >= lock or set(self._threads_in_calls) <= {thread})

        self._queue.append(thread)
        try:
            self._changed.wait_for(may_begin)
        finally:
            self._queue.remove(thread)
            self._changed.notify_all()

    def end_call(self) -> None:
        with self._changed:
            self._threads_in_calls.remove(get_ident())
            self._changed.notify_all()
            self._settle()

    def keep(self, key: object, lock: Lock) -> None:
        with self._changed:
            self._kept[key] = lock
            if lock is Lock.NONE:
                del self._kept[key]
            self._settle()

    def _raise_to(self, lock: Lock, create: bool, wait: float) -> None:
        before = self.lock
        try:
            self._change_to(lock, create, wait)
        except BaseException:
            if before is not Lock.NONE:
                self._change_to(before)
            raise

    def _settle(self) -> None:
        needed = max(self._kept.values(), default=Lock.NONE)
        if not self._threads_in_calls and needed < self.lock:
            try:
                self._change_to(needed)
            except RefvarError as error:
                # The call's own result or error matters more, and the next call attaches the file again.
                log.warning("%s", error)

    def _change_to(self, lock: Lock, create: bool = False, wait: float = opening.LOCK_WAIT) -> None:
        self.lock = Lock.NONE
        opening.detach(self._root, self.path)
        if lock is not Lock.NONE:
            opening.attach(self._root, self.path, read_only=lock is Lock.READ, create=create, wait=wait)
            self.lock = lock
