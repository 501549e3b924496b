"""What is independent in a source: its documents, or else its slots or speakers. Mentions within one are alike."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import sqlglot
from sqlglot import exp

from refvar.db.connection import Store, plain_errors
from refvar.db.sources import form_names
from refvar.features.definition import FeatureSet, stored_feature_set
from refvar.features.views import counted_live, filled_query
from refvar.maths.clusters import Cells
from refvar.resources import sql_text

# Each kind of unit, as SQL on the observations view.
IDS = {
    "documents": "document",
    "slots": "CASE WHEN unit = 'slot' THEN id END",
    "speakers": "coalesce(extra['speaker'], extra['participant'])",
    "participants": "participant",
}
LARGEST_FIRST = ("documents", "slots", "speakers")
# More are joined at random into this many, which stay independent and fit in memory.
MAX_UNITS = 10_000


@dataclass(frozen=True)
class Unit:
    name: str
    count: int

    def id(self, at_most: int = MAX_UNITS) -> exp.Expr:
        """The rows that lack an id are one unit together."""
        text = f"coalesce({IDS[self.name]}, '')"
        return sqlglot.parse_one(
            text if self.count <= at_most else f"cast(hash({text}) % {at_most} AS TEXT)", read="duckdb"
        )


def unit_of(store: Store, source: str, *kinds: str) -> Unit | None:
    """The first kind of unit, among `kinds` if any are given, of which the source has two and most rows have one."""
    for name in kinds or LARGEST_FIRST:
        [(count, is_usual)] = store.rows(
            f"SELECT count(DISTINCT {IDS[name]}), 2 * count({IDS[name]}) > count(*) FROM observations WHERE source = ?",
            [source],
        )
        if count > 1 and is_usual:
            return Unit(name, count)
    return None


def unit_counts(
    store: Store, unit_id: exp.Expr, condition: exp.Expr, features: FeatureSet | None = None
) -> tuple[Cells, pd.Index]:
    """The kept observations that meet `condition`, and each unit's id. Categories are numbered in their order."""
    features = features or stored_feature_set(store, store.feature_set)
    with_unit = replace(features, features=features.features | {"refvar_unit": unit_id})
    query = counted_live(filled_query(sql_text("features/unit_counts"), features), with_unit, condition)
    with plain_errors():
        rows = store.connection.sql(query).to_arrow_table().to_pandas(strings_to_categorical=True)
    forms, cells = pd.Index(form_names(store)), rows.drop_duplicates("cell")
    n = np.zeros((len(cells), len(forms)), dtype=np.int64)
    n[rows["cell"], forms.get_indexer(pd.Index(rows["form"]))] = rows["n"]
    unit, ids = pd.factorize(cells["refvar_unit"].astype(str), sort=True)
    category = cells["category"].to_numpy()
    return Cells(unit, category, n, len(ids), category.max(initial=-1) + 1), ids


class ByUnit(NamedTuple):
    unit: Unit
    cells: Cells
    ids: pd.Index

    @property
    def vary_within_a_category(self) -> bool:
        """They do not if there is only one, or if the unit is itself a feature. They then show nothing of chance."""
        return len(self.cells.n) > self.cells.categories


def counts_by_each_unit(
    store: Store,
    source: str,
    *kinds: str,
    condition: exp.Expr | None = None,
    features: FeatureSet | None = None,
    at_most: int = MAX_UNITS,
) -> Iterator[ByUnit]:
    """By each kind of unit that the source has, from the largest."""
    for kind in kinds or LARGEST_FIRST:
        if unit := unit_of(store, source, kind):
            yield ByUnit(
                unit,
                *unit_counts(store, unit.id(at_most), condition or exp.column("source").eq(source), features),
            )


def with_unit_id(query: str, unit: Unit) -> str:
    """A query on the contexts view, with the unit's id for its first mention of the column refvar_unit."""
    return query.replace("refvar_unit", f"{unit.id().sql('duckdb')} AS refvar_unit", 1)
