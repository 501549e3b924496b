"""A DuckDB connection that speaks refvar's errors. It imports nothing heavy, so `refvar sql` starts fast."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar
from weakref import WeakSet

import duckdb

from refvar.errors import RefvarError

if TYPE_CHECKING:
    import pandas as pd

Parameters = Sequence[Any] | Mapping[str, Any] | None
PARAMETER = re.compile(r"'(?:[^']|'')*'|--[^\n]*|\$(\w+)")
# How DuckDB words a message that one of our own queries raises.
OWN_ERROR = "Invalid Input Error: refvar: "
IS_READ_ONLY = "read-only mode"
# A commit or a checkpoint reports this as an error of another class.
OUT_OF_MEMORY = re.compile(r"^Out of Memory Error|(?:allocate|pin) (?:block|data) of size .* used\)")


class ReadOnlyError(RefvarError):
    """A statement would have changed a database that is open only for reading."""

    def __str__(self) -> str:
        return "The database is open read-only. To change it, add --write (Python: read_only=False)."


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _as_sql(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_sql, value))}]"
    return "NULL" if value is None else literal(value) if isinstance(value, str) else str(value)


def values_sql(rows: Iterable[Sequence[Any]]) -> str:
    return "VALUES " + ", ".join(f"({', '.join(map(_as_sql, row))})" for row in rows)


def with_values(sql: str, parameters: Mapping[str, Any]) -> str:
    """The query with its $parameters written in as literals, to show it or to use it as a subquery."""
    return PARAMETER.sub(lambda found: _as_sql(parameters[found[1]]) if found[1] else found[0], sql)


def _out_of_memory(message: str) -> str:
    if "max_temp_directory_size" in message:
        return "Memory is full, and so is the space on disk for what does not fit in it. Free some, and try again."
    if limit := os.environ.get("REFVAR_MEMORY_LIMIT"):
        return f"This needs more memory than REFVAR_MEMORY_LIMIT allows ({limit}). Raise it or unset it, and try again."
    return (
        "The database ran out of memory. Close other programs, or set REFVAR_MEMORY_LIMIT (such as 3GB) to a "
        "little less than is free, so that it uses the disk sooner. In your own connection, set memory_limit."
    )


def limit_memory(store: "Store") -> None:
    """Apply REFVAR_MEMORY_LIMIT, if it is set."""
    if limit := os.environ.get("REFVAR_MEMORY_LIMIT"):
        with plain_errors():
            try:
                store.connection.execute(f"SET memory_limit = {literal(limit)}")
            except (duckdb.ParserException, duckdb.InvalidInputException) as error:
                raise RefvarError(
                    f"REFVAR_MEMORY_LIMIT is {limit!r}, which is not an amount of memory. "
                    "Give a number and a unit, such as 500MB or 1.5GB."
                ) from error


@contextmanager
def plain_errors() -> Iterator[None]:
    """Re-raise DuckDB's errors as ours."""
    try:
        yield
    except duckdb.Error as error:
        message = str(error).strip()
        if IS_READ_ONLY in message:
            raise ReadOnlyError from error
        if OUT_OF_MEMORY.search(message):
            message = _out_of_memory(message)
        raise RefvarError(message.removeprefix(OWN_ERROR)) from error


def with_rows(result: duckdb.DuckDBPyConnection | None) -> duckdb.DuckDBPyConnection:
    if result is None or result.description is None:
        raise RefvarError("The query is empty.")
    return result


def sums_in(result: duckdb.DuckDBPyConnection | duckdb.DuckDBPyRelation) -> list[int]:
    """The places of the columns of 128-bit integers. DuckDB gives sums that type, and pandas and Arrow lack it."""
    return [place for place, column in enumerate(result.description or ()) if str(column[1]) == "HUGEINT"]


def as_frame(result: duckdb.DuckDBPyConnection) -> "pd.DataFrame":
    """A sum of counts stays an integer, unless it is too large to have been exact."""
    places, frame = sums_in(result), result.df()
    for place in places:
        if not ((column := frame.iloc[:, place]).abs() >= 2**53).any():
            frame.isetitem(place, column.astype("Int64" if column.hasnans else "int64").array)
    return frame


class Store:
    """refvar's own connection, with its schema on the search path."""

    # For Ctrl-C, which must reach whichever is at work, and say truly whether anything was stored.
    all_open: ClassVar[WeakSet["Store"]] = WeakSet()
    is_committing: ClassVar[bool] = False
    has_committed: ClassVar[bool] = False

    def __init__(
        self, connection: duckdb.DuckDBPyConnection, schema: str = "main", *, is_writable: bool = True
    ) -> None:
        self.all_open.add(self)
        self.connection = connection
        self.schema = schema
        self.is_writable = is_writable
        # Set in a connection of the user's, where it need not be the default one.
        self.database: str | None = None
        self.feature_set: str | None = None
        # Whether refvar chose it, for a source's own forms.
        self.is_feature_set_unasked = False
        self._in_transaction = False
        self.in_users_transaction = False

    def file(self) -> Path | None:
        """A database in memory has none."""
        path = self.value("SELECT path FROM duckdb_databases() WHERE database_name = current_database()")
        return Path(path).resolve() if path else None

    @contextmanager
    def cursor(self) -> Iterator["Store"]:
        """Another connection to refvar's tables, whatever the user's SQL has done to this one."""
        with self.connection.cursor() as cursor:
            own = Store(cursor, self.schema)
            if self.database:
                own.execute(f"USE {identifier(self.database)}; {own.search_path()}")
            yield own

    def schema_of(self, feature_set: str | None) -> str:
        if feature_set is None:
            return self.schema
        return f"features_{feature_set}" if self.schema == "main" else f"{self.schema}_features_{feature_set}"

    def feature_sets(self) -> list[str]:
        return self.column("SELECT name FROM feature_set_records ORDER BY name")

    def free_feature_set_name(self, stem: str) -> str:
        """`stem`, or else the first of stem2, stem3, ... that no feature set has."""
        taken = self.feature_sets()
        names = (f"{stem}{number if number > 1 else ''}" for number in count(1))
        return next(name for name in names if name not in taken)

    def check_feature_set(self, name: str) -> None:
        if name not in self.feature_sets():
            known = ", ".join(self.feature_sets()) or "none yet; see `refvar features add`"
            raise RefvarError(f"There is no feature set named {name!r}. Feature sets: {known}.")

    def search_path(self) -> str:
        schemas = dict.fromkeys([self.schema_of(self.feature_set), self.schema])
        return f"SET search_path = {literal(','.join(schemas))}"

    @contextmanager
    def using(self, feature_set: str | None, *, unasked: bool = False) -> Iterator["Store"]:
        """Within the block, the views' names mean the feature set's views."""
        if feature_set is None:
            yield self
            return
        self.check_feature_set(feature_set)
        self.feature_set, self.is_feature_set_unasked = feature_set, unasked
        try:
            self.execute(self.search_path())
            yield self
        finally:
            self.feature_set = None
            self.execute(self.search_path())

    def execute(self, sql: str, parameters: Parameters = None) -> None:
        with plain_errors():
            self.connection.execute(sql, parameters)

    def rows(self, sql: str, parameters: Parameters = None) -> list[tuple[Any, ...]]:
        with plain_errors():
            return self.connection.execute(sql, parameters).fetchall()

    def column(self, sql: str, parameters: Parameters = None) -> list[Any]:
        return [row[0] for row in self.rows(sql, parameters)]

    def value(self, sql: str, parameters: Parameters = None) -> Any:
        """The first value of the first row, or None if there is no row."""
        return next(iter(self.column(sql, parameters)), None)

    def _result(self, sql: str, parameters: Parameters) -> duckdb.DuckDBPyConnection:
        return with_rows(self.connection.execute(sql, parameters))

    def columns_and_rows(self, sql: str, parameters: Parameters = None) -> tuple[list[str], list[tuple]]:
        with plain_errors():
            result = self._result(sql, parameters)
            return [column[0] for column in result.description], result.fetchall()

    def frame(self, sql: str, parameters: Parameters = None) -> "pd.DataFrame":
        with plain_errors():
            return as_frame(self._result(sql, parameters))

    def has_table(self, schema: str, name: str) -> bool:
        found = "SELECT 1 FROM duckdb_tables() WHERE database_name = current_database()"
        return bool(self.rows(f"{found} AND schema_name = ? AND table_name = ?", [schema, name]))

    def columns_of(self, relation: str) -> list[str]:
        return self.column(f"DESCRIBE SELECT * FROM {relation}")

    @contextmanager
    def registered(self, name: str, rows: Any) -> Iterator[str]:
        """An Arrow table or DataFrame as a relation, for the length of the block."""
        with plain_errors():
            self.connection.register(name, rows)
        try:
            yield name
        finally:
            # A failed transaction refuses every statement, and its rollback removes the view.
            with suppress(duckdb.Error):
                self.connection.unregister(name)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. An inner block joins the outer one."""
        if self._in_transaction:
            yield
            return
        if self.in_users_transaction:
            # A second BEGIN would spoil theirs.
            raise RefvarError("Your transaction is still open. End it with COMMIT or ROLLBACK first.")
        self.execute("BEGIN")
        self._in_transaction = True
        try:
            yield
            Store.is_committing = True
            self.execute("COMMIT")
            Store.has_committed = True
        except BaseException:
            with suppress(duckdb.Error):
                self.connection.execute("ROLLBACK")
            raise
        finally:
            self._in_transaction = Store.is_committing = False
