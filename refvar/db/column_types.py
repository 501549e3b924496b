"""Whether each of a source's own columns holds numbers or text. A load decides that once, from all the values."""

from collections.abc import Callable
from typing import NamedTuple

from refvar.columns import ATTRIBUTES, MISSING
from refvar.db.connection import Store, with_values
from refvar.resources import sql_text

INPUTS = tuple(name for name in ATTRIBUTES if name != "extra")
# A lemma or a gloss is a word, which may be any.
IS_MISSING = "list_contains($missing, cell.value) AND cell.key NOT IN ('lemma', 'gloss')"
BLANKING = f"""SET extra = map(map_keys(extra), [if({IS_MISSING}, NULL, cell.value) FOR cell IN map_entries(extra)])
    WHERE source = $source AND list_has_any(map_values(extra), $missing)"""


class ColumnType(NamedTuple):
    """Over the sources that have the column."""

    has_numbers: bool = False
    # A source in which it is text, and a value there that is no number.
    text_in: str | None = None
    example: str | None = None
    # Whether most of its values there look like numbers, so that the text is probably a slip.
    is_damaged: bool = False
    # Whether it describes each answer, and not its slot.
    is_of_answers: bool = False

    @property
    def is_number(self) -> bool:
        return self.has_numbers and self.text_in is None

    def why_text(self, name: str) -> str:
        cause = f"In {self.text_in}, {name} has {self.example!r}, which is no number"
        if self.is_damaged and "," in str(self.example):
            return (
                f"{cause}, because a comma marks decimals only in a file with semicolons between its columns."
            )
        return f"{cause}."


def record_column_types(store: Store, source: str) -> None:
    """First, missing values become NULL, which not every reader has seen to."""
    for table in ("mention_records", "slot_records", "response_records"):
        store.execute(f"UPDATE {table} {BLANKING}", {"source": source, "missing": list(MISSING)})
    store.execute("DELETE FROM source_columns WHERE source = ?", [source])
    store.execute(f"INSERT INTO source_columns {sql_text('db/column_types')}", {"source": source})
    store.execute("DELETE FROM source_inputs WHERE source = ?", [source])
    inputs = with_values(sql_text("db/source_inputs"), {"source": source, "columns": list(INPUTS)})
    store.execute(f"INSERT INTO source_inputs {inputs}")


def lacking_sources(store: Store) -> Callable[[str], list[str]]:
    """Gives the sources that have no value of a column."""
    having = set(store.rows("FROM source_inputs"))
    sources = store.column("SELECT source FROM source_records ORDER BY source")
    return lambda name: [source for source in sources if (source, name) not in having]


def column_types(store: Store, source: str | None = None) -> dict[str, ColumnType]:
    """Of one source, or of all."""
    rows = store.rows(sql_text("db/merged_column_types"), {"source": source})
    return {name: ColumnType(*rest) for name, *rest in rows}
