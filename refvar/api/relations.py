"""Makes a lazy relation take the file's lock when it runs, as a verb does."""

from collections.abc import Callable
from functools import wraps
from inspect import isfunction
from typing import Any

import duckdb

from refvar.api.callers_variables import among_callers_variables
from refvar.api.file_session import FileSession
from refvar.store.access import Lock
from refvar.store.connection import IS_READ_ONLY

# The special methods that run the query, or make another relation.
SPECIAL_METHODS = ("__len__", "__str__", "__repr__", "__getitem__", "__getattr__", "__arrow_c_stream__")


def taking_locks(relation: duckdb.DuckDBPyRelation, session: FileSession) -> duckdb.DuckDBPyRelation:
    """The same relation. It, and those made from it, wait for a change of lock, and take the write lock to write."""

    def under(lock: Lock, method: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        with session.call(lock):
            if session.is_open:
                session.store()
            return among_callers_variables(method, *arguments, **options)

    def with_lock(method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def locked(*arguments: Any, **options: Any) -> Any:
            try:
                result = under(Lock.READ, method, *arguments, **options)
            except duckdb.Error as error:
                if IS_READ_ONLY not in str(error):
                    raise
                result = under(Lock.WRITE, method, *arguments, **options)
            if type(result) is duckdb.DuckDBPyRelation:
                result.__class__ = locking_class
            return result

        return locked

    members: dict[str, Any] = {"__slots__": ()}
    for name, member in vars(duckdb.DuckDBPyRelation).items():
        if name.startswith("_") and name not in SPECIAL_METHODS:
            continue
        if isfunction(member):
            members[name] = with_lock(member)
        elif isinstance(member, property) and member.fget:
            members[name] = property(with_lock(member.fget))
    locking_class = type("DuckDBPyRelation", (duckdb.DuckDBPyRelation,), members)
    relation.__class__ = locking_class
    return relation
