"""One `refvar.connect()`, as the verbs see it: a store, and a way to say when they need it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import duckdb

from refvar import opening
from refvar.store.access import Lock
from refvar.store.connection import Store

Result = TypeVar("Result")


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

    def run(self, script: str, fetch: Callable[[Store, str], Result]) -> Result:
        """Run the user's SQL. `fetch` runs its last statement, if not all of it, and reads the result."""
        store = self.store()
        return fetch(store if self._users_connection is None else Store(self._users_connection), script)

    def close(self) -> None:
        if self._opened is not None:
            self._opened.connection.close()
            self._opened = None
