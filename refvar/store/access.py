"""Says which lock on the database file a verb needs. It has the lock from its first query until it returns."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from enum import IntEnum
from functools import wraps
from typing import Any, Protocol, TypeVar, cast

from refvar.store.connection import Store

Verb = TypeVar("Verb", bound=Callable[..., Any])

# An empty database in memory, which keeps DuckDB running while the file is closed.
IDLE_DATABASE = "refvar_idle"


class Lock(IntEnum):
    NONE = 0
    READ = 1
    # For a verb that can do without storing what it computes.
    WRITE_IF_POSSIBLE = 2
    WRITE = 3


class HoldsTheDatabase(Protocol):
    """What the object that has the verbs keeps as `_session`."""

    def call(self, lock: Lock) -> AbstractContextManager[None]: ...

    def step(self, wait: float) -> AbstractContextManager[Store]: ...

    def store(self) -> Store: ...


def _needing(lock: Lock) -> Callable[[Verb], Verb]:
    def decorated(verb: Verb) -> Verb:
        @wraps(verb)
        def holding_the_lock(self: Any, /, *arguments: Any, **options: Any) -> Any:
            with self._session.call(lock):
                return verb(self, *arguments, **options)

        return cast(Verb, holding_the_lock)

    return decorated


reading = _needing(Lock.READ)
writing = _needing(Lock.WRITE)
writing_if_possible = _needing(Lock.WRITE_IF_POSSIBLE)
