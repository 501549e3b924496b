"""Opens the database for each call, read-only unless the call writes, and brings it up to this release."""

import atexit
import logging
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from threading import RLock
from typing import TypeAlias, TypeVar

import duckdb

from refvar.db import migrations
from refvar.db.callers_variables import with_callers_variables
from refvar.db.connection import (
    OUT_OF_MEMORY,
    Parameters,
    ReadOnlyError,
    Store,
    identifier,
    limit_memory,
    literal,
    plain_errors,
)
from refvar.errors import RefvarError
from refvar.resources import sql_text

log = logging.getLogger("refvar")

Result = TypeVar("Result")
Fetch: TypeAlias = Callable[[Store, str, Parameters], Result]

# DuckDB 2 otherwise writes files that a 1.4 client cannot open.
CREATION_SETTINGS: dict = {"storage_compatibility_version": "v1.0.0"}
LOCKED = re.compile(r"could not set lock|already open|used by another process", re.IGNORECASE)
OPEN_IN_THIS_PROGRAM = re.compile(r"different configuration|file handle conflict")
NO_DATABASE = re.compile(r"not a valid DuckDB database|in-memory database in read-only mode")
# In seconds. The wait outlasts a process that holds the file only to store something, such as an LLM's reply.
LOCK_WAIT = 5.0
LOCK_POLL = 0.02
# The types of statement whose effect would end with the connection.
SETTING_STATEMENTS = ("SET", "VARIABLE_SET", "ATTACH", "LOAD", "PREPARE")


class CannotOpen(RefvarError):
    """The file is locked, or the system refuses it."""


def _set_up(store: Store) -> Store:
    """DuckDB 2.0 ignores a LIMIT on an outer join if its statistics prove one side empty, so they go unused.

    By default it also downloads any extension that a query needs. Here that takes an INSTALL.
    """
    disabled = store.value("SELECT current_setting('disabled_optimizers')")
    optimizers = f"{disabled},statistics_propagation".strip(",")
    # A user who has the file open too may have locked the settings.
    with suppress(RefvarError):
        store.execute(
            f"SET autoinstall_known_extensions = FALSE; SET disabled_optimizers = {literal(optimizers)}"
        )
    return store


def _upgrade(store: Store, *, is_a_copy: bool = False) -> bool:
    """Gives whether that took something private out of the database, which its free space may still hold."""
    if migrations.is_current(migrations.stored_meta(store)):
        return False
    from refvar.db.study_folders import move_keys_out
    from refvar.features.installing import reinstall_everything

    with store.transaction():
        migrations.migrate(store)
        reinstall_everything(store)
    return not is_a_copy and move_keys_out(store)


def _rewrite(store: Store, path: Path | None) -> None:
    """DuckDB leaves deleted rows in a file's free blocks. A copy has none, and takes the place of `path`.

    The store must then be closed. Without a path, there is only the warning.
    """
    with suppress(RefvarError, OSError):
        # Another connection would go on writing to the file that was replaced.
        if path and store.value("FROM duckdb_connection_count()") == 1:
            with tempfile.TemporaryDirectory(prefix=".refvar-", dir=path.parent) as folder:
                copy, own = Path(folder, "copy.duckdb"), identifier(store.value("SELECT current_database()"))
                store.execute(
                    f"CHECKPOINT; ATTACH {literal(str(copy))} AS refvar_copy (STORAGE_VERSION 'v1.0.0')"
                )
                store.execute(f"COPY FROM DATABASE {own} TO refvar_copy; DETACH refvar_copy")
                shutil.copymode(path, copy)
                copy.replace(path)
            return
    log.warning(
        "The file could not be rewritten, so its free space may still hold what was erased. Before you share "
        "it, copy it with DuckDB's COPY FROM DATABASE."
    )


def _connect(path: Path, write: bool) -> Store:
    """DuckDB lets a program open a file in one mode at a time, so a reader joins a writer of the same program."""
    try:
        store = Store(duckdb.connect(path, read_only=not write), is_writable=write)
    except duckdb.ConnectionException:
        if write:
            raise
        store = Store(duckdb.connect(path))
    # Given a CSV or Parquet file, DuckDB opens a database in memory, where a load would be lost.
    if not store.file():
        raise duckdb.IOException("not a valid DuckDB database")
    return store


def _connect_when_free(path: Path, write: bool, wait: float) -> Store:
    started, has_said = time.monotonic(), False
    while True:
        try:
            return _connect(path, write)
        except duckdb.Error as error:
            message, waited = str(error), time.monotonic() - started
            if OUT_OF_MEMORY.search(message):
                with plain_errors():
                    raise
            if NO_DATABASE.search(message):
                raise RefvarError(
                    f"{path} is not a DuckDB database. Give --db a name ending in .duckdb."
                ) from error
            if OPEN_IN_THIS_PROGRAM.search(message):
                locked = f"{path} is in use elsewhere in this program."
            elif LOCKED.search(message):
                holder = re.search(r"PID \d+", message)
                locked = f"{path} is locked by another process{f' ({holder[0]})' if holder else ''}."
            else:
                raise CannotOpen(f"Cannot open {path}: {error}") from error
            if waited >= wait:
                raise CannotOpen(f"{locked} Close what has it open, or wait for that to finish.") from error
            if waited >= LOCK_WAIT and not has_said:
                log.warning("%s Waiting for it to let go.", locked)
                has_said = True
        time.sleep(LOCK_POLL)


@cache
def _temporary_copy(path: Path, changed_at: tuple[tuple[Path, int], ...]) -> Path:
    """One copy for each state of the file and its log."""
    log.warning(
        "%s is from an earlier release and is not open for writing, so a temporary copy is read.", path
    )
    folder = Path(tempfile.mkdtemp(prefix="refvar-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for part, _ in changed_at:
        shutil.copyfile(part, folder / part.name)
    _open_file(folder / path.name, write=True, wait=0, is_a_copy=True).connection.close()
    return folder / path.name


def _upgraded_file(path: Path, may_upgrade: bool) -> Path:
    """The file itself, or a copy if it cannot or may not be written to."""
    if may_upgrade:
        with suppress(CannotOpen):
            _open_file(path, write=True, wait=0).connection.close()
            return path
    parts = [part for part in (path, path.with_name(f"{path.name}.wal")) if part.exists()]
    return _temporary_copy(path, tuple((part, part.stat().st_mtime_ns) for part in parts))


def _open_file(
    path: Path,
    *,
    write: bool,
    wait: float,
    create: bool = False,
    may_upgrade: bool = True,
    is_a_copy: bool = False,
) -> Store:
    if not path.exists():
        if not create:
            raise RefvarError(f"There is no database at {path}. Run `refvar init`, or name one with --db.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with plain_errors():
            duckdb.connect(path, config=CREATION_SETTINGS).close()
    store = _connect_when_free(path, write, wait)
    try:
        limit_memory(_set_up(store))
        meta = migrations.stored_meta(store)
        if not meta and not create:
            raise RefvarError(f"{path} has no refvar tables. Run `refvar init`, or name another with --db.")
        if migrations.is_current(meta):
            return store
        if store.is_writable and may_upgrade:
            if not _upgrade(store, is_a_copy=is_a_copy):
                return store
            _rewrite(store, path)
            store.connection.close()
            return _open_file(path, write=write, wait=wait)
    except BaseException:
        store.connection.close()
        raise
    store.connection.close()
    return _open_file(_upgraded_file(path, may_upgrade), write=False, wait=wait)


def open_memory() -> Store:
    store = _set_up(Store(duckdb.connect()))
    _upgrade(store)
    return store


def _open_within(connection: duckdb.DuckDBPyConnection, schema: str | None, create: bool) -> Store:
    """refvar's schema in the user's current database, through a cursor, so that their settings stay theirs."""
    with plain_errors():
        [(database,)] = connection.execute("SELECT current_database()").fetchall()
        store = Store(connection.cursor(), schema or "main")
    store.database = database
    store.execute(f"USE {identifier(database)}")
    if schema is None and not migrations.stored_meta(store):
        store.schema = "refvar"
    if not re.fullmatch(r"[a-z_][a-z0-9_]*", store.schema) or store.schema == database.lower():
        raise RefvarError(
            "Pass schema= a name in lower-case letters, digits and _, other than the database's own."
        )
    if not migrations.stored_meta(store):
        if not create:
            raise RefvarError(
                f"This connection has no refvar tables in {store.schema}. Call init() or load() first."
            )
        store.execute(f"CREATE SCHEMA IF NOT EXISTS {identifier(store.schema)}")
    store.execute(store.search_path())
    if _upgrade(store):
        _rewrite(store, None)
    return store


def _is_in_transaction(store: Store) -> bool:
    try:
        return bool(store.value("SELECT txid_current()") == store.value("SELECT txid_current()"))
    except RefvarError:
        # A transaction that has failed refuses every query until it is rolled back.
        return True


def _kind_of(statement: duckdb.Statement) -> str:
    """DuckDB's type, but for two that hide their effect: a seed is a setting, and any PIVOT is of the type MULTI."""
    text, kind = statement.query, statement.type.name
    if kind == "MULTI":
        first = next(at for at, token in duckdb.tokenize(text) if token != duckdb.token_type.comment)
        return "CREATE" if text.encode()[first:].upper().startswith(b"CREATE") else kind
    return "SET" if kind == "SELECT" and "setseed" in text.lower() else kind


@contextmanager
def _read_only_transaction(store: Store) -> Iterator[None]:
    store.execute("BEGIN TRANSACTION READ ONLY")
    try:
        yield
    finally:
        store.execute("COMMIT")


def _execute(store: Store, statement: str, parameters: Parameters) -> None:
    with_callers_variables(store.connection.execute, statement, parameters)


def _shared_out(parameters: Parameters, statements: list[duckdb.Statement]) -> list[Parameters]:
    """Each statement gets the named parameters that it uses. A list is for the last statement."""
    if parameters and not isinstance(parameters, Mapping):
        return [*[None] * (len(statements) - 1), parameters]
    given = {name.lower(): value for name, value in dict(parameters or {}).items()}
    # A prepared statement gets its values when it is executed.
    used = [
        set() if one.type.name == "PREPARE" else {name.lower() for name in one.named_parameters}
        for one in statements
    ]
    if missing := sorted(set().union(*used) - given.keys()):
        raise RefvarError(
            f"The query needs a value for ${missing[0]}. Add --param {missing[0]}=VALUE (Python: parameters=)."
        )
    if unused := sorted(given.keys() - set().union(*used)):
        raise RefvarError(f"The query has no ${unused[0]}. Write it without quotes, or leave its value out.")
    return [{name: given[name] for name in names} or None for names in used]


class Session:
    """One `refvar.connect()`: to a file, to `:memory:`, or inside the user's own connection."""

    def __init__(
        self, target: str | Path | duckdb.DuckDBPyConnection, read_only: bool, schema: str | None
    ) -> None:
        self._users_connection = target if isinstance(target, duckdb.DuckDBPyConnection) else None
        if self._users_connection and read_only:
            raise RefvarError("read_only is for a path. Open your connection read-only instead.")
        if schema and not self._users_connection:
            raise RefvarError("schema is for a DuckDB connection; a file of refvar's own uses main.")
        is_file = self._users_connection is None and target != ":memory:"
        self.path = Path(str(target)).expanduser().resolve() if is_file else None
        self._read_only, self._schema = read_only and is_file, schema
        # Whether a file from an earlier release is brought up to date, or a copy of it.
        self.may_upgrade = not read_only
        self._store: Store | None = None
        # Whether the connection has something of the user's, and so stays open until `close`.
        self._is_kept = False
        self._one_thread_at_a_time, self._calls = RLock(), 0
        self._closed_at = float("-inf")

    def _connected(self, write: bool = False, create: bool = False, wait: float | None = None) -> Store:
        if write and self._read_only:
            raise ReadOnlyError
        if write and self._store and not self._store.is_writable:
            if self._is_kept:
                raise RefvarError(
                    "The file was in use when you made a temporary table, setting or relation, so this connection "
                    "is read-only. Call close(), which ends those, and try again."
                )
            self.close()
        if self._store is None and self.path:
            wait = LOCK_WAIT if wait is None else wait
            self._store = _open_file(
                self.path, write=write, wait=wait, create=create, may_upgrade=self.may_upgrade
            )
        elif self._store is None:
            own = self._users_connection
            self._store = _open_within(own, self._schema, create) if own else open_memory()
            self._is_kept = True
        return self._store

    def _connected_to_stay(self) -> Store:
        """A connection that stays open cannot change its mode, so it is writable if it can be."""
        with suppress(CannotOpen):
            return self._connected(write=not (self._read_only or self._is_kept), wait=LOCK_WAIT / 5)
        return self._connected()

    @contextmanager
    def _call(self) -> Iterator[None]:
        with self._one_thread_at_a_time:
            self._calls += 1
            try:
                yield
            finally:
                self._calls -= 1
                if self._store and not (self._calls or self._is_kept or self._store.in_users_transaction):
                    self.close()

    @contextmanager
    def open(
        self, *, write: bool = False, create: bool = False, wait: float | None = None
    ) -> Iterator[Store]:
        """The database for the length of the block, after up to `wait` seconds if it is locked."""
        with self._call():
            yield self._connected(write or create, create, wait)

    @contextmanager
    def step(self, wait: float) -> Iterator[Store]:
        """For one step of a long job that writes. A process that is waiting for the file gets its turn first."""
        time.sleep(max(0.0, self._closed_at + 5 * LOCK_POLL - time.monotonic()))
        with self.open(write=True, wait=wait) as store:
            yield store

    def has_database(self) -> bool:
        return self.path.exists() if self.path else self._store is not None

    def keep_open(self, *, create: bool = False) -> Store:
        """The database until `close`."""
        with self._call():
            store = self._connected(True, True) if create else self._connected_to_stay()
            self._is_kept = True
            return store

    def run(self, script: str, parameters: Parameters, fetch: Fetch[Result]) -> Result:
        """Run the user's SQL. `fetch` runs its last statement, and reads the result."""
        with self.open() as store, plain_errors():
            if self._users_connection:
                return fetch(Store(self._users_connection), script, parameters)
            statements = store.connection.extract_statements(script)
            if not statements:
                raise RefvarError("The query is empty.")
            *earlier, last = zip(statements, _shared_out(parameters, statements), strict=True)
            for statement, own in earlier:
                self._run_statement(statement, own, _execute)
            return self._run_statement(*last, fetch)

    def _run_statement(
        self, statement: duckdb.Statement, parameters: Parameters, fetch: Fetch[Result]
    ) -> Result:
        kind = _kind_of(statement)
        if kind in ("CREATE", *SETTING_STATEMENTS):
            store = self._connected_to_stay()
        else:
            store = self._connected(write=kind == "TRANSACTION" and not self._read_only)
        has_joined_a_writer = self._read_only and store.is_writable
        if has_joined_a_writer and kind == "TRANSACTION":
            raise ReadOnlyError
        try:
            with plain_errors(), _read_only_transaction(store) if has_joined_a_writer else nullcontext():
                result = fetch(store, statement.query, parameters)
        except ReadOnlyError:
            # Only DuckDB knows whether a statement changes the file, and it says so before it starts.
            if store.is_writable:
                raise
            result = fetch(store := self._connected(write=True), statement.query, parameters)
        finally:
            if kind == "TRANSACTION":
                store.in_users_transaction = _is_in_transaction(store)
        if kind == "CREATE" and not self._is_kept:
            self._is_kept = store.value(sql_text("db/has_temporary_objects"))
        self._is_kept |= kind in SETTING_STATEMENTS
        if (
            store.is_writable
            and not store.in_users_transaction
            and kind not in ("SELECT", *SETTING_STATEMENTS)
        ):
            Store.has_committed = True
        return result

    def rewrite_file(self) -> None:
        """After something private was deleted."""
        if self.path or self._users_connection:
            with self.open(write=True) as store:
                _rewrite(store, None if self._is_kept else self.path)

    def close(self) -> None:
        with self._one_thread_at_a_time:
            store, self._store, self._is_kept = self._store, None, False
            if store:
                store.connection.close()
                self._closed_at = time.monotonic()
