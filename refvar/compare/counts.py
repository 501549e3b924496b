"""The count views as matrices with a column a form, for the maths. Rows come in a fixed order."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sqlglot import exp

from refvar.db.connection import Store
from refvar.db.notices import check_is_labelled
from refvar.db.sources import form_names, kind_of
from refvar.errors import RefvarError
from refvar.features.definition import FeatureSet, stored_feature_set
from refvar.features.views import counted_live, filled_query, marked_views
from refvar.maths.divergence import Floats, Integers, smoothed
from refvar.resources import sql_text

# Half a count a form (Krichevsky and Trofimov), so that an unseen form has a finite length.
PSEUDO_COUNT = 0.5


@dataclass(frozen=True)
class Counts:
    """`keys` describes the rows of `n`."""

    keys: pd.DataFrame
    forms: list[str]
    n: Integers

    @property
    def p(self) -> Floats:
        return smoothed(self.n)

    @property
    def totals(self) -> Integers:
        return self.n.sum(axis=1)

    def take(self, rows: np.ndarray) -> "Counts":
        return Counts(self.keys.iloc[rows].reset_index(drop=True), self.forms, self.n[rows])

    def rows_of(self, column: str, keys: pd.Series | pd.Index) -> Integers:
        """Where each of these keys is, or -1."""
        return pd.Index(self.keys[column]).get_indexer(pd.Index(keys))


def as_counts(store: Store, long: pd.DataFrame, source: str) -> Counts:
    """`long` has every form for every key, ordered by key and then form."""
    if long.empty:
        raise RefvarError(f"{source} has nothing kept to analyse.")
    forms = form_names(store)
    keys = long.iloc[:: len(forms)].drop(columns=["source", "form", "n", "total", "p"], errors="ignore")
    return Counts(keys.reset_index(drop=True), forms, long["n"].to_numpy(np.int64).reshape(-1, len(forms)))


def category_counts(
    store: Store,
    source: str,
    features: FeatureSet | None = None,
    condition: exp.Expr | None = None,
    name: str | None = None,
) -> Counts:
    """Keys are `category` and then the features: those in use, or these among them.

    With `condition`, only the observations that meet it are counted. Messages call the result `name`.
    """
    kind_of(store, source)
    check_is_labelled(store, source)
    features = features or stored_feature_set(store, store.feature_set)
    query = filled_query(sql_text("compare/category_counts"), features)
    if condition:
        query = counted_live(query, features, condition)
    return as_counts(store, store.frame(query, {"source": source}), name or source)


def slot_counts(store: Store, source: str, features: FeatureSet | None = None) -> Counts:
    if kind_of(store, source) == "corpus":
        raise RefvarError(
            f"{source} is a corpus, with no slots. This needs an experiment, such as wsj_human."
        )
    check_is_labelled(store, source)
    features = features or stored_feature_set(store, store.feature_set)
    query = filled_query(sql_text("compare/slot_counts"), features)
    return as_counts(store, store.frame(query, {"source": source}), source)


class HeldOut:
    """For each row of `slots`, what the held-out views count in the other documents.

    The views run over these counts, which may be of coarser categories or forms than a source's own.
    """

    def __init__(self, store: Store, slots: Counts, documents: Integers) -> None:
        rows, width = slots.n.shape
        keys = slots.keys.reindex(columns=["category", "original_form"]).astype("string")
        long = keys.assign(source="", slot=range(rows), document=documents).iloc[
            np.repeat(range(rows), width)
        ]
        self._long = long.assign(form=slots.forms * rows, n=slots.n.ravel())
        self._store, self._forms, self._documents = store, slots.forms, documents

    def _values(self, query: str) -> Floats:
        counts, diffusion = (
            marked_views()[f"held_out_{name}"].query.sql("duckdb") for name in ("counts", "diffusion")
        )
        views = f"""WITH parallel_distribution AS (FROM given_slots), forms AS (SELECT unnest($forms) AS form),
            held_out_counts AS ({counts}), held_out_diffusion AS ({diffusion})"""
        with self._store.registered("given_slots", self._long):
            return self._store.frame(f"{views} {query}", {"forms": self._forms}).to_numpy(float)

    def counts(self, column: str) -> Floats:
        """`column` is in_any_slot, in_same_category or for_same_original."""
        query = f"SELECT {column} FROM held_out_counts ORDER BY slot, list_position($forms, form)"
        return self._values(query).reshape(-1, len(self._forms))

    def diffused(self, p: Floats) -> Floats:
        """Each row's distribution, times the diffusion matrix of the other documents."""
        order = "document, list_position($forms, corpus_form), list_position($forms, form)"
        matrices = self._values(f"SELECT p FROM held_out_diffusion ORDER BY {order}")
        matrices = matrices.reshape(-1, len(self._forms), len(self._forms))
        return np.einsum("sc,scf->sf", p, matrices[codes_of(self._documents)])


def document_ids(keys: pd.DataFrame, fallback: str) -> tuple[pd.Series, str]:
    """What to resample, and its name: documents or speakers where every row has one, else the `fallback` column."""
    for column, name in (("document", "documents"), ("refvar_speaker", "speakers")):
        if column in keys and keys[column].notna().all():
            return keys[column], name
    return keys[fallback], "categories" if fallback == "category" else f"{fallback}s"


def codes_of(values: pd.Series | pd.Index | np.ndarray) -> Integers:
    return pd.factorize(values, sort=True)[0]
