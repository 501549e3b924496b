"""A `refvar.connect()` to a file, and the lock that it holds during and between calls."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock

import duckdb

from refvar import opening
from refvar.api.callers_variables import among_callers_variables
from refvar.api.session import Result, Session
from refvar.errors import RefvarError
from refvar.sharing import SharedFile, shared_file
from refvar.store.access import IDLE_DATABASE, Lock
from refvar.store.connection import ReadOnlyError, Store, identifier, limit_memory, plain_errors

# Seconds between letting go of the file and taking it again, in which a waiting process gets its turn.
TURN_FOR_OTHERS = 5 * opening.LOCK_POLL
# The end of an ATTACH statement, with its options if it has any.
ATTACH_OPTIONS = re.compile(r"(?:\((?P<options>[^()]*)\))?[\s;]*(?:--[^\n']*\s*)?\Z")


def _attaching_read_only(statement: str) -> str:
    def with_option(end: re.Match[str]) -> str:
        options = end["options"] or ""
        if re.search(r"read_?(only|write)", options, re.IGNORECASE):
            return end[0]
        return f" (READ_ONLY{options and ', '}{options})"

    return ATTACH_OPTIONS.sub(with_option, statement, count=1)


def _execute(store: Store, text: str) -> None:
    with plain_errors():
        among_callers_variables(store.connection.execute, text)


def _lasts_as_long_as_the_connection(statement: duckdb.Statement) -> bool:
    """A false yes only keeps refvar from joining a connection of the user's."""
    if statement.type == duckdb.StatementType.CREATE:
        return bool(re.search(r"\b(temp|temporary|secret)\b", statement.query, re.IGNORECASE))
    return statement.type.name not in (
        "SELECT",
        "INSERT",
        "UPDATE",
        "DELETE",
        "DROP",
        "ALTER",
        "COPY",
        "EXPLAIN",
    )


def _is_in_transaction(store: Store) -> bool:
    try:
        return bool(store.value("SELECT txid_current()") == store.value("SELECT txid_current()"))
    except RefvarError:
        # A transaction that has failed refuses every query until it is rolled back.
        return True


class FileSession(Session):
    """A file of refvar's own. It is closed between calls, unless the user still needs it."""

    def __init__(self, path: Path, read_only: bool) -> None:
        super().__init__()
        self._path, self._read_only = path, read_only
        self._one_thread_at_a_time = RLock()
        self._let_go_at = float("-inf")
        # The lock that the running call asks for, and as much of it as the call has taken so far.
        self._needed = self._taken = Lock.NONE
        self._forget_connection()

    def _forget_connection(self) -> None:
        self._opened = None
        self._file: SharedFile | None = None
        self._key = object()
        # Set if the user had the file open with duckdb.connect, and so decided on the lock.
        self._joined: duckdb.DuckDBPyConnection | None = None
        # Whether a new connection would lack a temporary table, a setting or a lazy relation of the user's.
        self._has_state = False
        self._lasting = Lock.READ if self._read_only else Lock.NONE

    @property
    def _in_users_transaction(self) -> bool:
        return self._opened is not None and self._opened.in_users_transaction

    @contextmanager
    def call(self, lock: Lock) -> Iterator[None]:
        with self._one_thread_at_a_time:
            outer, self._needed = self._needed, max(self._needed, lock)
            try:
                yield
            finally:
                self._needed = outer
                if outer is Lock.NONE:
                    self._let_go()

    def _let_go(self) -> None:
        if self._file is not None and self._taken is not Lock.NONE:
            in_transaction = self._in_users_transaction and not self._read_only
            self._taken = Lock.NONE
            self._file.keep(self._key, Lock.WRITE if in_transaction else self._lasting)
            self._file.end_call()
        if self._joined is not None and not self._has_state and not self._in_users_transaction:
            self.close()

    def store(self, *, create: bool = False, wait: float = opening.LOCK_WAIT) -> Store:
        if self._needed is Lock.NONE:
            # Nothing says when the caller is done, so the lock lasts until `close`.
            with self.call(Lock.WRITE):
                store = self.store(create=create, wait=wait)
                self._has_state, self._lasting = True, Lock.READ if self._read_only else Lock.WRITE
                return store
        if self._joined is None and self._taken < self._needed:
            try:
                self._take_lock(create, wait)
            except opening.OpenInThisProgram:
                if self._has_state or not self._join_users_connection(create):
                    raise
        assert self._opened is not None
        return self._opened

    def _take_lock(self, create: bool, wait: float) -> None:
        file = self._file = self._file or shared_file(self._path)
        if self._taken is not Lock.NONE:
            # Two threads that each kept their read while they waited to write would wait for ever.
            self._let_go()
        lock = Lock.READ if self._read_only or self._needed is Lock.READ else Lock.WRITE
        try:
            file.begin_call(lock, create=create, wait=wait)
        except RefvarError as error:
            can_read_instead = lock is Lock.WRITE and self._needed is Lock.WRITE_IF_POSSIBLE
            can_join = isinstance(error, opening.OpenInThisProgram) and not self._has_state
            if can_join or not can_read_instead:
                raise
            file.begin_call(Lock.READ, create=create, wait=wait)
        self._taken = self._needed
        if self._opened is None:
            store = self._in_the_file(file.new_connection(self._key))
            limit_memory(store)
            self._opened = store
        if self._needed is not Lock.READ:
            self._refuse_to_use_anothers_write_lock()

    def _in_the_file(self, connection: duckdb.DuckDBPyConnection) -> Store:
        assert self._file is not None
        store = Store(connection)
        store.execute(f"USE {identifier(opening.database_name(self._file.path))}")
        return store

    def _refuse_to_use_anothers_write_lock(self) -> None:
        if self._read_only and self._file is not None and self._file.lock is Lock.WRITE:
            raise ReadOnlyError(
                "This connection is read-only. While another in this program writes to the file, it can only SELECT."
            )

    def _join_users_connection(self, create: bool) -> bool:
        """duckdb.connect shares a file that it has already opened with the same settings."""
        file = self._file
        assert file is not None
        try:
            joined = duckdb.connect(str(file.path), read_only=self._read_only)
        except duckdb.Error:
            return False
        self.close()
        self._file, self._joined = file, joined
        self._opened = opening.keep_limits(opening.open_within(joined, "main", create=create))
        return True

    @contextmanager
    def own_store(self) -> Iterator[Store]:
        with self.store().connection.cursor() as cursor:
            yield self._in_the_file(cursor)

    @contextmanager
    def step(self, wait: float) -> Iterator[Store]:
        time.sleep(max(0.0, self._let_go_at + TURN_FOR_OTHERS - time.monotonic()))
        try:
            with self.call(Lock.WRITE):
                yield self.store(wait=wait)
        finally:
            self._let_go_at = time.monotonic()

    def run(self, script: str, fetch: Callable[[Store, str], Result]) -> Result:
        with plain_errors():
            statements = self.store().connection.extract_statements(script)
        if not statements:
            return fetch(self.store(), script)
        for statement in statements[:-1]:
            self._run_statement(statement, _execute)
        return self._run_statement(statements[-1], fetch)

    def _run_statement(self, statement: duckdb.Statement, fetch: Callable[[Store, str], Result]) -> Result:
        kind, text = statement.type, statement.query
        if kind != duckdb.StatementType.SELECT:
            self._refuse_to_use_anothers_write_lock()
        if kind == duckdb.StatementType.TRANSACTION:
            return self._begin_or_end_transaction(text, fetch)
        if kind == duckdb.StatementType.ATTACH and self._read_only:
            text = _attaching_read_only(text)
        try:
            result = fetch(self.store(), text)
        except ReadOnlyError:
            # Only DuckDB knows whether a statement changes the file, and it says so before it starts.
            if self._read_only:
                raise
            with self.call(Lock.WRITE):
                return fetch(self.store(), text)
        if _lasts_as_long_as_the_connection(statement):
            self._has_state = True
            # After RESET search_path, a new table would go to memory and be lost.
            if self.store().value("SELECT current_database()") == IDLE_DATABASE:
                self._in_the_file(self.store().connection)
        return result

    def _begin_or_end_transaction(self, text: str, fetch: Callable[[Store, str], Result]) -> Result:
        """The lock cannot change inside a transaction, so one has the write lock from its start."""
        with self.call(Lock.WRITE):
            store = self.store()
            try:
                return fetch(store, text)
            finally:
                store.in_users_transaction = _is_in_transaction(store)

    @property
    def is_open(self) -> bool:
        return self._opened is not None

    def keep_readable(self) -> None:
        """For a lazy relation, which a stream or another library may read without a call to refvar."""
        self._has_state, self._lasting = True, max(self._lasting, Lock.READ)

    def close(self) -> None:
        with self._one_thread_at_a_time:
            super().close()
            if self._joined is not None:
                self._joined.close()
            if self._file is not None:
                self._file.keep(self._key, Lock.NONE)
            self._forget_connection()
