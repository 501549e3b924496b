"""Opening the database, and asking it questions."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeAlias

import duckdb

from refvar import opening
from refvar.errors import RefvarError
from refvar.resources import sql_text
from refvar.store.connection import Parameters, Store, plain_errors

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Target: TypeAlias = str | Path | duckdb.DuckDBPyConnection | None

DEFAULT_DATABASE = "refvar.duckdb"


class Querying:
    def __init__(self, target: Target = None, *, read_only: bool = False, schema: str | None = None) -> None:
        self._target = target or os.environ.get("REFVAR_DB") or DEFAULT_DATABASE
        self._read_only, self._schema = read_only, schema
        self._opened: Store | None = None
        if isinstance(target, duckdb.DuckDBPyConnection) and read_only:
            raise RefvarError("read_only is for a path. Open your connection read-only instead.")
        if schema and not isinstance(target, duckdb.DuckDBPyConnection):
            raise RefvarError("schema is for a DuckDB connection; a file of refvar's own uses main.")

    def _store(self, *, create: bool = False) -> Store:
        if self._opened is None:
            if isinstance(self._target, duckdb.DuckDBPyConnection):
                self._opened = opening.open_within(self._target, self._schema, create=create)
            elif self._target == ":memory:":
                self._opened = opening.open_memory()
            else:
                path = Path(self._target).expanduser()
                self._opened = opening.open_file(path, read_only=self._read_only, create=create)
        return self._opened

    def close(self) -> None:
        """Release the file, so that other programs can write to it."""
        if self._opened is not None:
            self._opened.connection.close()
            self._opened = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _querying(self, query: str, features: str | None) -> Iterator[tuple[Store, str]]:
        """The user's side of the connection, where their tables and DataFrames are, and the query to run there."""
        from refvar.store.qualifying import qualified

        store = self._store()
        theirs = Store(self._target) if isinstance(self._target, duckdb.DuckDBPyConnection) else store
        with theirs.seeing_callers_variables():
            yield theirs, qualified(store, query, features)

    def sql(self, query: str, parameters: Parameters = None, *, features: str | None = None) -> pd.DataFrame:
        """Run `query`, which may name a DataFrame or Arrow table by its Python variable.

        `parameters` fill `?` from a list, or `$name` from a dictionary. With `features`, the views are that feature
        set's.
        """
        with self._querying(query, features) as (store, text):
            return store.frame(text, parameters)

    def arrow(self, query: str, parameters: Parameters = None, *, features: str | None = None) -> pa.Table:
        """As `sql`, with its `query`, `parameters` and `features`, giving an Arrow table."""
        with self._querying(query, features) as (store, text), plain_errors():
            return store.connection.execute(text, parameters).to_arrow_table()

    def relation(
        self, query: str, parameters: Parameters = None, *, features: str | None = None
    ) -> duckdb.DuckDBPyRelation:
        """As `sql`, with its `query`, `parameters` and `features`, giving a lazy DuckDB relation."""
        with self._querying(query, features) as (store, text), plain_errors():
            return store.connection.sql(text, params=parameters)

    def views(self, name: str | None = None, *, features: str | None = None) -> pd.DataFrame:
        """The views with their descriptions; or, given a view's `name`, its columns. `features` names a feature set."""
        store = self._store()
        if features is not None:
            store.check_feature_set(features)
        if name is None:
            return store.frame(sql_text("api/views"), {"schema": store.schema_of(features)})
        columns = store.frame(sql_text("api/columns"), {"schema": store.schema_of(features), "name": name})
        if columns.empty:
            raise RefvarError(f"There is no view named {name!r}. `refvar views` lists them.")
        return columns
