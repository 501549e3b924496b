"""Bounds DuckDB's memory and threads for the length of a load or a report."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress

import pyarrow as pa

from refvar.db.connection import Store, literal
from refvar.errors import RefvarError
from refvar.files.tables import ROW_GROUP

LOAD_MEBIBYTES = 320
# Each thread reserves memory of its own, so many would not fit in the limit.
LOAD_THREADS = 4
_MEBIBYTES = {"bytes": 2**-20, "KiB": 2**-10, "MiB": 1, "GiB": 2**10, "TiB": 2**20, "PiB": 2**30}


def _setting(store: Store, name: str) -> str:
    return str(store.value("SELECT current_setting(?)", [name]))


def _mebibytes(limit: str) -> float:
    amount, _, unit = limit.partition(" ")
    return float(amount) * _MEBIBYTES[unit] if unit in _MEBIBYTES else float("inf")


@contextmanager
def _changed(store: Store, name: str, value: str) -> Iterator[None]:
    before = _setting(store, name)
    store.execute(f"SET {name} = {literal(value)}")
    try:
        yield
    finally:
        # After a fatal error DuckDB refuses everything, and that error is the one to report.
        with suppress(RefvarError):
            # DuckDB shows a limit rounded, so a default is restored as the default.
            store.execute(f"RESET {name}")
            if _setting(store, name) != before:
                store.execute(f"SET {name} = {literal(before)}")


@contextmanager
def _unless_locked(store: Store, name: str, value: str) -> Iterator[None]:
    locked = store.value("SELECT current_setting('lock_configuration')")
    # The settings are the database's. A second connection can restore them even if the load's has failed.
    with (
        store.connection.cursor() as second,
        nullcontext() if locked else _changed(Store(second), name, value),
    ):
        yield


@contextmanager
def bounded_memory(store: Store) -> Iterator[None]:
    """Lower limits stay. So do all where data cannot move to disk, or where the settings are locked."""
    can_spill = _setting(store, "temp_directory") and not store.value(
        "SELECT count(*) FROM duckdb_databases() WHERE path IS NULL AND NOT internal"
    )
    with ExitStack() as changes:
        if can_spill and _mebibytes(_setting(store, "memory_limit")) > LOAD_MEBIBYTES:
            changes.enter_context(_unless_locked(store, "memory_limit", f"{LOAD_MEBIBYTES}MiB"))
            # The reader parses meanwhile, and needs a core to itself.
            threads = min(LOAD_THREADS, max(1, (os.cpu_count() or 1) - 1))
            if int(_setting(store, "threads")) > threads:
                changes.enter_context(_unless_locked(store, "threads", str(threads)))
        yield


def one_thread(store: Store) -> AbstractContextManager[None]:
    """Several threads would vary the order of unsorted rows, and the last digits of sums, from run to run."""
    return _unless_locked(store, "threads", "1")


def without_text_compression(store: Store) -> AbstractContextManager[None]:
    """Trying FSST on columns of labels takes a quarter of a load, and a dictionary always beats it."""
    return _unless_locked(store, "disabled_compression_methods", "fsst")


def in_row_groups(table: pa.Table) -> pa.Table:
    """The same rows in pieces that DuckDB's threads can each store alone."""
    return pa.Table.from_batches(table.combine_chunks().to_batches(ROW_GROUP), table.schema)


class _ArrowStream:
    def __init__(self, table: pa.Table) -> None:
        self.table = table

    def __arrow_c_schema__(self) -> object:
        return self.table.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table.__arrow_c_stream__(requested_schema)


@contextmanager
def registered_briefly(store: Store, name: str, table: pa.Table) -> Iterator[str]:
    """Like `Store.registered`, but frees the rows at the end of the block. DuckDB would hold them until the commit."""
    stream = _ArrowStream(table)
    try:
        with store.registered(name, stream):
            yield name
    finally:
        stream.table = table.schema.empty_table()
