"""One value that was typed in two ways becomes one value: in another letter case, or with a decimal comma."""

import logging
from collections.abc import Sequence

from refvar.readers.tables.headings import Columns
from refvar.resources import sql_text
from refvar.store.connection import Store, literal

log = logging.getLogger("refvar")

# Not the wording, nor the ids of mentions, of which each row has its own.
NAMING_COLUMNS = ("document", "entity", "genre", "referent_type", "slot", "participant", "referent")
EXAMPLES_SHOWN = 3


def join_spellings(store: Store, tables: Sequence[Columns], relation: str, rows: str = "TRUE") -> None:
    """Changes the `rows` of `relation`, which hold what the tables had."""
    values = {name: name for name in NAMING_COLUMNS if name in tables[0]}
    own = {name: f"extra[{literal(name)}]" for table in tables for name in table.extra}
    has_commas = all(table.table.has_decimal_commas for table in tables)
    for name, value in [*values.items(), *own.items()]:
        is_own = value != name
        cells = f"SELECT ordinal, {value} AS value FROM {relation} WHERE {rows}"
        store.execute(
            f"CREATE OR REPLACE TEMPORARY TABLE respelt AS WITH cells AS ({cells})"
            f" FROM ({sql_text('readers/tables/spellings')})",
            {"decimal_commas": has_commas and is_own},
        )
        if changes := store.rows(
            "SELECT written, usual, is_number FROM respelt ORDER BY 1 LIMIT ?", [EXAMPLES_SHOWN + 1]
        ):
            new = (
                f"extra = map_concat(extra, MAP {{{literal(name)}: usual}})" if is_own else f"{name} = usual"
            )
            store.execute(f"UPDATE {relation} SET {new} FROM respelt WHERE {value} = written AND {rows}")
            if joined := [
                f"{written!r} is {usual!r}" for written, usual, is_number in changes if not is_number
            ]:
                listed = "; ".join([*joined[:EXAMPLES_SHOWN], *["..."] * (len(joined) > EXAMPLES_SHOWN)])
                log.warning("In %s, values that differ only in letter case are joined: %s.", name, listed)
    store.execute("DROP TABLE IF EXISTS temp.respelt")
