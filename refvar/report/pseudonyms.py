"""Numbers for the people whose ids a feature set has made part of its categories."""

from dataclasses import replace
from typing import Any

from refvar.db.connection import Store
from refvar.features.privacy import features_naming_people
from refvar.files.formats import Table


class Pseudonyms:
    def __init__(self, store: Store) -> None:
        features = features_naming_people(store)
        query = """SELECT DISTINCT feature, value FROM category_features
            WHERE feature IN ? AND value <> 'unknown' ORDER BY ALL"""
        found = store.rows(query, [features]) if features else []
        self._of = {pair: f"#{number}" for number, pair in enumerate(found, 1)}
        self._in_categories = {
            f"{feature}={value.replace('|', '||')}": f"{feature}={number}"
            for (feature, value), number in self._of.items()
        }

    def value(self, feature: Any, value: Any) -> Any:
        return self._of.get((feature, value), value) if isinstance(value, str) else value

    def table(self, table: Table) -> Table:
        """They may stand in a category, in the feature's own column, or as a `value` beside its `feature`."""

        def cell(column: str, row: dict[str, Any]) -> Any:
            if column == "category" and isinstance(row[column], str):
                return " | ".join(self._in_categories.get(part, part) for part in row[column].split(" | "))
            return self.value(row.get("feature") if column == "value" else column, row[column])

        if not self._of:
            return table
        return replace(
            table, rows=[tuple(cell(column, row) for column in table.columns) for row in table.records()]
        )
