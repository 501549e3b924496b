"""refvar's own tables, as the exports need them."""

import re
from typing import NamedTuple

from refvar.store.connection import Store, identifier, literal
from refvar.store.migrations import migrations

MAPPING_TABLES = ("form_labels", "form_inventories", "feature_labels")
# These describe one DuckDB file, and would make a copy pass for a database that refvar manages.
BOOKKEEPING = ("refvar_meta", "refvar_objects")


class Column(NamedTuple):
    name: str
    type: str
    nullable: bool
    is_key: bool
    default: str | None


def table_names() -> list[str]:
    created = re.findall(r"^CREATE TABLE (\w+)", "\n".join(migrations().values()), re.MULTILINE)
    return [name for name in created if name not in BOOKKEEPING]


def columns_of(store: Store, table: str) -> list[Column]:
    return [
        Column(name, type.replace("VARCHAR", "TEXT"), nullable == "YES", key == "PRI", default)
        for name, type, nullable, key, default, _ in store.rows(f"DESCRIBE {table}")
    ]


def values_sql(store: Store, table: str) -> str:
    """The rows of a mapping table."""
    rows = store.rows(f"SELECT * FROM {table} ORDER BY ALL")
    listed = (", ".join("NULL" if value is None else literal(value) for value in row) for row in rows)
    return "VALUES " + ", ".join(f"({row})" for row in listed)


def laid_out_like(store: Store, table: str, values: dict[str, str]) -> str:
    """A select list with the table's columns, NULL where `values` has none."""
    return ", ".join(
        f"{values.get(column.name, f'cast(NULL AS {column.type})')} AS {identifier(column.name)}"
        for column in columns_of(store, table)
    )
