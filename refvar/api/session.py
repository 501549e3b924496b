"""One `refvar.connect()`, as the verbs see it: a store, and a way to say when they need it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import duckdb

from refvar import opening
from refvar.errors import RefvarError
from refvar.store.access import Lock
from refvar.store.connection import Store, literal

Result = TypeVar("Result")

FAULTY_OPTIMIZER = "statistics_propagation"
MAY_HAVE_A_LIMIT = re.compile(r"\b(limit|fetch)\b", re.IGNORECASE)


class Session:
    """A database in memory or, given the user's `connection`, inside that. refvar locks neither."""

    def __init__(
        self, connection: duckdb.DuckDBPyConnection | None = None, schema: str | None = None
    ) -> None:
        self._users_connection, self._schema = connection, schema
        self._opened: Store | None = None

    def store(self, *, create: bool = False, wait: float = opening.LOCK_WAIT) -> Store:
        if self._opened is None:
            if self._users_connection is None:
                self._opened = opening.open_memory()
            else:
                self._opened = opening.open_within(self._users_connection, self._schema, create=create)
        return self._opened

    @contextmanager
    def own_store(self) -> Iterator[Store]:
        """A connection whose database and search path the user's SQL cannot have changed."""
        if self._users_connection is not None:
            yield self.store()
        else:
            with self.store().connection.cursor() as cursor:
                yield Store(cursor)

    @contextmanager
    def call(self, lock: Lock) -> Iterator[None]:
        """Within the block, `store` gives the database under this lock."""
        yield

    @contextmanager
    def step(self, wait: float) -> Iterator[Store]:
        """The store for one step of a long job. Between steps, the file is free for other processes."""
        yield self.store()

    def keep_limits(self) -> None:
        """DuckDB 2.0 ignores a LIMIT on an outer join if its statistics prove one side empty, so they go unused.

        The settings of the user's own connection stay theirs.
        """
        if self._users_connection is not None:
            return
        store = self.store()
        # A failed transaction, or locked settings, refuse this.
        with suppress(RefvarError):
            disabled = store.value("SELECT current_setting('disabled_optimizers')")
            if FAULTY_OPTIMIZER not in disabled:
                with_the_faulty = f"{disabled},{FAULTY_OPTIMIZER}".strip(",")
                store.execute(f"SET disabled_optimizers = {literal(with_the_faulty)}")

    def run(self, script: str, fetch: Callable[[Store, str], Result]) -> Result:
        """Run the user's SQL. `fetch` runs its last statement, if not all of it, and reads the result."""
        if MAY_HAVE_A_LIMIT.search(script):
            self.keep_limits()
        return self._run_script(script, fetch)

    def _run_script(self, script: str, fetch: Callable[[Store, str], Result]) -> Result:
        store = self.store()
        return fetch(store if self._users_connection is None else Store(self._users_connection), script)

    def close(self) -> None:
        if self._opened is not None:
            self._opened.connection.close()
            self._opened = None
