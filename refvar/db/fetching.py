"""The result of a user's query, as rows, a DataFrame, an Arrow table or a relation. Counts are integers in each."""

import warnings
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import duckdb

from refvar.db.callers_variables import with_callers_variables
from refvar.db.connection import Parameters, Store, as_frame, identifier, sums_in, with_rows
from refvar.files.formats import Table

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

# DuckDB's advice is for `fetch_arrow`, not its caller, and would leave a statement such as INSERT without its count.
warnings.filterwarnings("ignore", "Arrow output on a DB-API result", module=__name__)


def _executed(store: Store, query: str, parameters: Parameters) -> duckdb.DuckDBPyConnection:
    return with_rows(with_callers_variables(store.connection.execute, query, parameters))


def fetch_rows(store: Store, query: str, parameters: Parameters) -> Table:
    """Importing pandas would take longer than most queries."""
    return Table(*store.columns_and_rows(query, parameters))


def fetch_frame(store: Store, query: str, parameters: Parameters) -> "pd.DataFrame":
    return as_frame(_executed(store, query, parameters))


def fetch_arrow(store: Store, query: str, parameters: Parameters) -> "pa.Table":
    result = _executed(store, query, parameters)
    places, table = sums_in(result), result.to_arrow_table()
    assert table is not None
    for place in places:
        # One that does not fit stays a decimal.
        with suppress(ValueError):
            table = table.set_column(place, table.column_names[place], table[place].cast("int64"))
    return table


def fetch_relation(store: Store, query: str, parameters: Parameters) -> duckdb.DuckDBPyRelation:
    relation = with_callers_variables(store.connection.sql, query, params=parameters)
    if relation is None or not (places := sums_in(relation)):
        return relation
    columns = (
        f"#{place + 1}{'::BIGINT' * (place in places)} AS {identifier(name)}"
        for place, name in enumerate(relation.columns)
    )
    return relation.project(", ".join(columns))


def is_empty(result: Any) -> bool:
    """Whether it has no row, or the one row of NULLs and zeros that an aggregate gives for none."""
    if result is None or isinstance(result, duckdb.DuckDBPyRelation):
        return False
    rows = result.rows if isinstance(result, Table) else result
    if len(rows) != 1:
        return not len(rows)
    if not isinstance(result, Table):
        rows = Table.of(result).rows if hasattr(result, "iloc") else [result.to_pylist()[0].values()]
    return all(value in (None, 0) for value in rows[0])
