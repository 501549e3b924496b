"""Reads a source's slots or mentions with their cues."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sqlglot import exp

from refvar.columns import FEATURES
from refvar.errors import RefvarError
from refvar.featuresets.definition import FeatureSet, stored_feature_set
from refvar.resources import sql_text
from refvar.store.connection import Store, identifier
from refvar.store.sources import corpus_of, kind_of

KEYS = ("id", "mention", "has_mention_id", "document", "corpus_document", "text_digest", "mention_count")
# A user's feature is blind only if it is made of these. Stored recency is not among them: it skips empty gaps.
VISIBLE_COLUMNS = {"grammatical_role", "animacy", "genre", "referent_type", "gap_number", "document"}


@dataclass(frozen=True)
class Items:
    """The slots, kept mentions or tallies of a source. The three tables have the same rows."""

    source: str
    corpus: str | None
    unit: str
    keys: pd.DataFrame
    categories: pd.DataFrame
    cues: pd.DataFrame


def _rows(store: Store, source: str, chosen: FeatureSet) -> pd.DataFrame:
    values = ", ".join(
        f"{value.sql('duckdb')} AS {identifier(f'feature {name}')}" for name, value in chosen.features.items()
    )
    return store.frame(
        f"WITH chains AS ({sql_text('analysis/prediction/chains')})"
        f" SELECT {', '.join(KEYS)}, COLUMNS('^(seen|hidden)_|_(status|band)$'), {values}"
        f" FROM ({sql_text('analysis/prediction/cues')})"
        f" WHERE {chosen.filter_reason().sql('duckdb')} IS NULL"
        " ORDER BY document, place, id, genre, original_fine_form, mention_count",
        {"source": source},
    )


def _categories(store: Store, source: str, features: pd.DataFrame) -> pd.DataFrame:
    names = list(features.columns)
    listed = ", ".join(map(identifier, names))
    known = store.frame(f"SELECT category, {listed} FROM category_totals WHERE source = ?", [source])
    return features.merge(known, on=names, how="left", validate="many_to_one")[["category", *names]]


def _by_form(long: pd.DataFrame, key: str, value: str, keys: pd.Series, prefix: str) -> pd.DataFrame:
    wide = long.pivot(index=key, columns="form", values=value).astype(float)
    return wide.reindex(keys.to_numpy(object)).reset_index(drop=True).add_prefix(prefix)


def read_items(store: Store, source: str, using: str | None) -> Items:
    is_corpus = kind_of(store, source) == "corpus"
    chosen = stored_feature_set(store, store.feature_set)
    features, rows = chosen.features, _rows(store, source, chosen)
    if rows.empty:
        raise RefvarError(f"{source} has nothing kept to analyse.")
    values = pd.DataFrame({name: rows.pop(f"feature {name}") for name in features})
    keys, categories = rows[list(KEYS)], _categories(store, source, values)
    cues = [rows.drop(columns=list(KEYS))]
    for name, value in features.items():
        if not (name in FEATURES and isinstance(value, exp.Column)):
            visible = {column.name for column in value.find_all(exp.Column)} <= VISIBLE_COLUMNS
            known = values[name].where(values[name] != "unknown")
            cues.append(known.to_frame(f"{'seen' if visible else 'hidden'}_feature {name}"))

    corpus = source if is_corpus else corpus_of(store, source)
    if corpus:
        shares = store.frame(sql_text("analysis/prediction/corpus_shares"), {"source": corpus})
        cues.append(np.log(_by_form(shares, "category", "share", categories["category"], "hidden_corpus ")))
    if using:
        shares = store.frame(sql_text("analysis/prediction/llm_shares"), {"source": using})
        cues.append(_by_form(shares, "slot", "share", keys["id"], "llm_share "))
        cues.append(np.log(_by_form(shares, "slot", "share", keys["id"], "llm_log ")))
        cues.append(np.log(_by_form(shares, "slot", "document_share", keys["id"], "llm_document ")))

    is_tally = keys["id"].isna().any() or (~keys["has_mention_id"] & (keys["mention_count"] != 1)).any()
    unit = "slot" if not is_corpus else "category" if is_tally else "mention"
    return Items(source, corpus, unit, keys, categories, pd.concat(cues, axis=1))
