"""Opens or creates the database, and brings its tables and views up to this release."""

import atexit
import logging
import re
import shutil
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import duckdb

from refvar.errors import RefvarError
from refvar.store import migrations
from refvar.store.connection import OUT_OF_MEMORY, Store, identifier, literal, plain_errors

log = logging.getLogger("refvar")

# DuckDB 2 otherwise writes files that a 1.4 client cannot open.
CREATION_OPTION = "STORAGE_VERSION 'v1.0.0'"
LOCKED = re.compile(r"could not set lock|already open|used by another process", re.IGNORECASE)
# In seconds. The wait outlasts a process that holds the file only to store something, such as an LLM's reply.
LOCK_WAIT = 5.0
LOCK_POLL = 0.02


class CannotOpen(RefvarError):
    """The file is locked, or the system refuses it."""


class OpenInThisProgram(CannotOpen):
    """The file is held by a DuckDB connection that refvar did not make, or by a result that is still being read."""


def database_name(path: Path) -> str:
    """What DuckDB calls the file when it is opened directly, so that the same SQL works in every client."""
    stem = next((part for part in path.name.split(".") if part), "refvar")
    return f"{stem}_db" if stem.lower() in ("main", "temp", "system") else stem


def _attach_when_free(root: Store, path: Path, option: str, wait: float) -> None:
    """Waits up to `wait` seconds for another process to let go of the file."""
    started, has_said = time.monotonic(), False
    # Left to guess the type, DuckDB takes a CSV or Parquet file for a database in memory, where a load would be lost.
    attach = f"ATTACH {literal(str(path))} AS {identifier(database_name(path))} (TYPE duckdb, {option})"
    while True:
        try:
            root.connection.execute(attach)
            return
        except duckdb.Error as error:
            message = str(error)
            if OUT_OF_MEMORY.search(message):
                with plain_errors():
                    raise
            if "file handle conflict" in message:
                raise OpenInThisProgram(
                    f"{path} is in use elsewhere in this program. Close your own DuckDB connection to it or pass "
                    "that to refvar.connect, and finish reading any Arrow stream."
                ) from error
            if "not a valid DuckDB database" in message:
                raise RefvarError(
                    f"{path} is not a DuckDB database. Give --db a name ending in .duckdb."
                ) from error
            if not LOCKED.search(message):
                raise CannotOpen(f"Cannot open {path}: {error}") from error
            holder, waited = re.search(r"PID \d+", message), time.monotonic() - started
            locked = f"{path} is locked by another process{f' ({holder[0]})' if holder else ''}."
            if waited >= wait:
                raise CannotOpen(
                    f"{locked} Close the program that has it open, or wait for it to finish."
                ) from error
            if waited >= LOCK_WAIT and not has_said:
                log.warning("%s Waiting for it to let go.", locked)
                has_said = True
        time.sleep(LOCK_POLL)


def detach(root: Store, path: Path) -> None:
    root.execute(f"DETACH DATABASE IF EXISTS {identifier(database_name(path))}")


def _upgrade(store: Store) -> None:
    if not migrations.is_current(migrations.stored_meta(store)):
        from refvar.featuresets.stored import reinstall_everything

        with store.transaction():
            migrations.migrate(store)
            reinstall_everything(store)


def _attach_and_check(root: Store, path: Path, option: str, *, create: bool, wait: float) -> bool:
    """Whether the file is attached. It is not if it needs an upgrade, but is only to be read."""
    _attach_when_free(root, path, option, wait)
    is_ready = False
    try:
        with root.connection.cursor() as cursor:
            store = Store(cursor)
            store.execute(f"USE {identifier(database_name(path))}")
            meta = migrations.stored_meta(store)
            if not meta and not create:
                raise RefvarError(
                    f"{path} has no refvar tables. Run `refvar init`, or name another with --db."
                )
            is_ready = migrations.is_current(meta)
            if not is_ready and option != "READ_ONLY":
                _upgrade(store)
                is_ready = True
    finally:
        if not is_ready:
            detach(root, path)
    return is_ready


def _upgrade_file(root: Store, path: Path) -> None:
    _attach_and_check(root, path, "READ_WRITE", create=False, wait=0)
    detach(root, path)


@cache
def _temporary_copy(path: Path, changed_at: tuple[tuple[Path, int], ...]) -> Path:
    """One copy for each state of the file and its log."""
    log.warning("%s is from another release and cannot be written to, so a temporary copy is read.", path)
    folder = Path(tempfile.mkdtemp(prefix="refvar-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for part, _ in changed_at:
        shutil.copyfile(part, folder / part.name)
    return folder / path.name


def attach(root: Store, path: Path, *, read_only: bool, create: bool, wait: float) -> None:
    """Attach the file at this release's format, after up to `wait` seconds if it is locked."""
    option = "READ_ONLY" if read_only else "READ_WRITE"
    if not path.exists():
        if not create or read_only:
            raise RefvarError(f"There is no database at {path}. Run `refvar init`, or name one with --db.")
        path.parent.mkdir(parents=True, exist_ok=True)
        option = CREATION_OPTION
    if _attach_and_check(root, path, option, create=create, wait=wait):
        return
    try:
        _upgrade_file(root, path)
    except CannotOpen:
        parts = [part for part in (path, path.with_name(f"{path.name}.wal")) if part.exists()]
        path = _temporary_copy(path, tuple((part, part.stat().st_mtime_ns) for part in parts))
        _upgrade_file(root, path)
    _attach_when_free(root, path, option, wait)


def keep_limits(store: Store) -> Store:
    """DuckDB 2.0 ignores a LIMIT on an outer join if its statistics prove one side empty, so they go unused."""
    disabled = store.value("SELECT current_setting('disabled_optimizers')")
    # A user who has the file open too may have locked the settings.
    with suppress(RefvarError):
        store.execute("SET disabled_optimizers = ?", [f"{disabled},statistics_propagation".strip(",")])
    return store


def open_memory() -> Store:
    store = keep_limits(Store(duckdb.connect()))
    _upgrade(store)
    return store


def open_within(connection: duckdb.DuckDBPyConnection, schema: str | None, *, create: bool) -> Store:
    """refvar's schema in the user's current database, through a cursor, so that their settings stay theirs."""
    with plain_errors():
        [(database,)] = connection.execute("SELECT current_database()").fetchall()
        store = Store(connection.cursor(), schema or "main")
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
    _upgrade(store)
    return store
