"""Slots borrow their features from a corpus's mentions, and must follow when that corpus is replaced."""

import json
from collections.abc import Collection
from dataclasses import dataclass

from refvar.columns import FEATURES, INHERITED_BY_SLOTS
from refvar.db.amending import count_again
from refvar.db.connection import Store
from refvar.errors import RefvarError
from refvar.resources import sql_text

# In the settings of an experiment whose table has features.
OWN_FEATURES = {"own_features": True}
MENTIONS = """SELECT * REPLACE (coalesce(mention, cast(ordinal AS TEXT)) AS mention), mention IS NULL AS is_row_number
    FROM mention_records WHERE source = $corpus"""
# The corpus's further columns, and then whatever the slot has of its own.
REFRESHED_EXTRA = """nullif(map_concat(coalesce(now.extra, MAP {}), map_from_entries(list_filter(
    map_entries(coalesce(slots.extra, MAP {})), LAMBDA own: own.value IS DISTINCT FROM earlier.extra[own.key]
))), MAP {})"""


@dataclass(frozen=True)
class Borrower:
    name: str
    # slot_records for an experiment, and study_slots for a study's design.
    table: str
    origin: str


class Borrowing:
    """Made before a corpus is replaced, in the same transaction. A column was borrowed if it equals the corpus's."""

    def __init__(self, store: Store, corpus: str) -> None:
        self.store, self.corpus = store, corpus
        self.borrowers = [
            Borrower(name, table, origin)
            for name, table, origin, settings in store.rows(sql_text("db/borrowers"), {"corpus": corpus})
            if not OWN_FEATURES.items() <= json.loads(settings).items()
        ]
        if self.borrowers:
            self._earlier_rows = store.value(f"SELECT count(*) FROM ({MENTIONS})", {"corpus": corpus})
            store.execute(
                f"CREATE OR REPLACE TEMPORARY TABLE earlier_mentions AS FROM ({MENTIONS})"
                " WHERE mention IN (SELECT mention FROM slot_records UNION SELECT mention FROM study_slots)",
                {"corpus": corpus},
            )

    def _equal_columns(self, borrower: Borrower) -> list[str]:
        equal = ", ".join(
            f"bool_and(slots.{name} IS NOT DISTINCT FROM theirs.{name})" for name in INHERITED_BY_SLOTS
        )
        [found] = self.store.rows(
            f"SELECT {equal} FROM {borrower.table} AS slots JOIN earlier_mentions AS theirs USING (mention)"
            " WHERE slots.source = ?",
            [borrower.name],
        )
        return [name for name, is_equal in zip(INHERITED_BY_SLOTS, found, strict=True) if is_equal]

    def _refresh(self, borrower: Borrower, borrowed: list[str]) -> int:
        """The number of slots that changed."""
        # A label and its form go together, and refvar's own experiments keep their texts under the document's name.
        kept = ["fine_form"] * ("label" not in borrowed) + ["document"] * (borrower.origin != "user")
        values = {name: f"now.{name}" for name in borrowed if name not in kept} | {"extra": REFRESHED_EXTRA}
        return self.store.value(
            f"UPDATE {borrower.table} AS slots SET {', '.join(f'{name} = {sql}' for name, sql in values.items())}"
            f" FROM earlier_mentions AS earlier JOIN ({MENTIONS}) AS now USING (mention)"
            " WHERE slots.source = $name AND slots.mention = now.mention"
            f" AND ({' OR '.join(f'slots.{name} IS DISTINCT FROM {sql}' for name, sql in values.items())})",
            {"name": borrower.name, "corpus": self.corpus},
        )

    def _orphans(self, borrower: Borrower) -> list[str]:
        return self.store.column(
            f"SELECT slot FROM {borrower.table} JOIN earlier_mentions USING (mention)"
            f" WHERE {borrower.table}.source = $name"
            f" AND mention NOT IN (SELECT mention FROM ({MENTIONS})) ORDER BY slot",
            {"name": borrower.name, "corpus": self.corpus},
        )

    def _have_rows_moved(self, borrower: Borrower) -> bool:
        """Where a mention's id is its row number, another mention may now have it."""
        return bool(
            self.store.value(
                f"SELECT bool_or((SELECT count(*) FROM ({MENTIONS})) <> $rows"
                " OR (now.document, now.sentence, now.text)"
                " IS DISTINCT FROM (earlier.document, earlier.sentence, earlier.text))"
                f" FROM {borrower.table} AS slots JOIN earlier_mentions AS earlier USING (mention)"
                f" JOIN ({MENTIONS}) AS now USING (mention) WHERE slots.source = $name AND now.is_row_number",
                {"name": borrower.name, "corpus": self.corpus, "rows": self._earlier_rows},
            )
        )

    def follow(self, reloaded: Collection[str]) -> list[str]:
        """Refresh the borrowers, apart from those loaded with the corpus. Returns what to tell the user."""
        store, notices = self.store, []
        for borrower in (one for one in self.borrowers if one.name not in reloaded):
            borrowed = self._equal_columns(borrower)
            if not set(FEATURES) <= set(borrowed):
                notices.append(
                    f"{borrower.name} keeps its features, which are not the earlier {self.corpus}'s."
                )
                continue
            if orphans := self._orphans(borrower):
                lost = f"The new {self.corpus} lacks {len(orphans)} slots of {borrower.name}, such as {orphans[0]}"
                if borrower.origin == "user":
                    raise RefvarError(f"{lost}. Load it under another name, or drop {borrower.name} first.")
                notices.append(f"{lost}. They keep the features of the text that was shown.")
            if changed := self._refresh(borrower, borrowed):
                if self._have_rows_moved(borrower):
                    raise RefvarError(
                        f"The slots of {borrower.name} are row numbers of {self.corpus}, and its rows have moved. Give "
                        "the table a column mention with the earlier row numbers, or load it under another name."
                    )
                notices.append(
                    f"{changed} slots of {borrower.name} have taken new values from {self.corpus}."
                )
            if changed and borrower.table == "slot_records":
                count_again(store, borrower.name)
        store.execute("DROP TABLE IF EXISTS temp.earlier_mentions")
        return notices
