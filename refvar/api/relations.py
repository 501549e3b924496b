"""Lets a lazy relation store itself in a file that is otherwise open only for reading."""

from typing import Any

import duckdb

from refvar.api.session import Session
from refvar.store.access import Lock

WRITING_METHODS = ("create", "to_table", "insert_into", "create_view", "to_view")


def taking_the_write_lock(relation: duckdb.DuckDBPyRelation, session: Session) -> duckdb.DuckDBPyRelation:
    """The same relation. It, and those made from it, hold the write lock while they write."""
    plain: Any = duckdb.DuckDBPyRelation

    def writing(name: str) -> Any:
        def method(self: Any, *arguments: Any, **options: Any) -> Any:
            with session.call(Lock.WRITE_IF_POSSIBLE):
                session.store()
                return getattr(plain, name)(self, *arguments, **options)

        return method

    def derive(self: Any, *arguments: Any, **options: Any) -> Any:
        derived = plain._derive(self, *arguments, **options)
        derived.__class__ = type(self)
        return derived

    # DuckDB builds every further relation in `_derive`, and offers no public way to choose its class.
    methods = {name: writing(name) for name in WRITING_METHODS} | {"_derive": derive}
    relation.__class__ = type(plain.__name__, (plain,), {"__slots__": (), **methods})
    return relation
