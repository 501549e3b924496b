"""refvar's own tables, as the exports need them."""

import re
from typing import NamedTuple

from refvar.db.connection import Store, identifier
from refvar.db.migrations import migrations

MAPPING_TABLES = ("form_labels", "form_inventories", "feature_labels")
# No view reads the rules of a load. A query that derives chain features inlines the first two.
CHAIN_RULES = ("fine_forms", "exclusion_reasons")
LOAD_RULES = (*CHAIN_RULES, "entity_types", "pronoun_lemmas", "source_columns")
# These describe one DuckDB file, and would make a copy pass for a database that refvar manages.
BOOKKEEPING = ("refvar_meta", "refvar_objects", "dropped_study_sources")


class Column(NamedTuple):
    name: str
    type: str
    nullable: bool
    is_key: bool
    default: str | None


def table_names() -> list[str]:
    created = re.findall(r"^CREATE TABLE (\w+)", "\n".join(migrations().values()), re.MULTILINE)
    return [name for name in created if name not in (*BOOKKEEPING, *LOAD_RULES)]


def columns_of(store: Store, table: str) -> list[Column]:
    return [
        Column(name, type.replace("VARCHAR", "TEXT"), nullable == "YES", key == "PRI", default)
        for name, type, nullable, key, default, _ in store.rows(f"DESCRIBE {table}")
    ]


def rows_of(store: Store, table: str) -> list[tuple]:
    return store.rows(f"SELECT * FROM {table} ORDER BY ALL")


def laid_out_like(store: Store, table: str, values: dict[str, str]) -> str:
    """A select list with the table's columns, NULL where `values` has none."""
    return ", ".join(
        f"{values.get(column.name, f'cast(NULL AS {column.type})')} AS {identifier(column.name)}"
        for column in columns_of(store, table)
    )
