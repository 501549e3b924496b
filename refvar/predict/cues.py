"""Reads a source's slots or mentions with their cues."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sqlglot import exp

from refvar.columns import FEATURES
from refvar.compare.common_ground import SharedFeatures
from refvar.compare.counts import slot_counts
from refvar.db.connection import Store, identifier, plain_errors, with_values
from refvar.db.sources import corpus_of, kind_of
from refvar.errors import RefvarError
from refvar.features.definition import FeatureSet, stored_feature_set
from refvar.features.views import filled_query
from refvar.labels.words import is_english
from refvar.maths.divergence import Integers
from refvar.predict.language.scores import LanguageModel, as_cues
from refvar.predict.models.model import Training
from refvar.predict.passages import measures_in_source
from refvar.resources import sql_text

KEYS = (
    *("id", "mention", "has_mention_id", "document", "corpus_document", "text_digest", "mention_count"),
    *("is_nameless", "ends_text"),
)
CUE_COLUMNS = "COLUMNS('^(seen|hidden)_|_(status|band)$')"
ORDER = ("document", "place", "id", "genre", "original_fine_form", "mention_count")
BATCH_ROWS = 100_000
# The bundled tallies do not link slots to the corpus's documents, but a WSJ id begins with its article.
WSJ_ARTICLE = r"^(wsj_\d+)_"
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
    # None if it has too little text to tell.
    is_english: bool | None


def cue_query(placed: str) -> str:
    """The one definition of the cues, over the rows of a source or of a single text."""
    steps = (sql_text(f"predict/{name}") for name in (placed, "chains", "cues"))
    return "WITH placed AS ({}), chains AS ({}), cues AS ({})".format(*steps)


def feature_definitions(store: Store) -> dict[str, str]:
    features = stored_feature_set(store, store.feature_set).features
    return {name: value.sql("duckdb") for name, value in features.items()}


def _compact(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Labels repeat, and as text a million rows of them would not fit in memory."""
    is_label = [
        pa.types.is_string(field.type) and field.name not in ("id", "mention") for field in batch.schema
    ]
    columns = [
        pc.dictionary_encode(column) if encoded else column
        for column, encoded in zip(batch, is_label, strict=True)
    ]
    return pa.record_batch(columns, batch.schema.names)


def _rows(store: Store, source: str, chosen: FeatureSet, blind: bool) -> pd.DataFrame:
    values = ", ".join(
        f"{value.sql('duckdb')} AS {identifier(f'feature {name}')}" for name, value in chosen.features.items()
    )
    size = store.value("SELECT count(*) FROM contexts WHERE source = ?", [source])
    columns, batches = ", ".join(dict.fromkeys([*KEYS, *ORDER])), size // BATCH_ROWS + 1
    read: list[pa.RecordBatch] = []
    for batch in range(batches):
        parameters = {"source": source, "blind": blind, "batch": batch, "batches": batches}
        query = (
            f"{with_values(cue_query('placed_in_source'), parameters)}"
            f" SELECT {columns}, {CUE_COLUMNS}, {values} FROM cues WHERE {chosen.filter_reason().sql('duckdb')} IS NULL"
        )
        with plain_errors():
            read += map(_compact, store.connection.sql(query).to_arrow_reader(BATCH_ROWS))
    if not read:
        raise RefvarError(f"{source} has nothing kept to analyse.")
    rows = pa.Table.from_batches(read).to_pandas()
    del read
    for name in rows.select_dtypes("category"):
        rows[name] = rows[name].cat.reorder_categories(sorted(rows[name].cat.categories))
    return rows.sort_values(list(ORDER), ignore_index=True).drop(columns=list(set(ORDER) - set(KEYS)))


def _categories(store: Store, source: str, features: pd.DataFrame) -> pd.DataFrame:
    names = list(features.columns)
    listed = ", ".join(map(identifier, names))
    known = store.frame(f"SELECT category, {listed} FROM category_totals WHERE source = ?", [source])
    known = known.astype({"category": "category"})
    rows = pd.MultiIndex.from_frame(known[names]).get_indexer(pd.MultiIndex.from_frame(features))
    return pd.concat([known["category"].reindex(rows).reset_index(drop=True), features], axis=1)


def _by_form(long: pd.DataFrame, key: str, value: str, keys: pd.Series, prefix: str) -> pd.DataFrame:
    wide = long.pivot(index=key, columns="form", values=value).astype(float)
    return wide.reindex(keys.to_numpy(object)).reset_index(drop=True).add_prefix(prefix)


def read_items(
    store: Store,
    source: str,
    using: str | None = None,
    blind: bool = False,
    language_model: LanguageModel | None = None,
) -> Items:
    is_corpus = kind_of(store, source) == "corpus"
    chosen = stored_feature_set(store, store.feature_set)
    features, rows = chosen.features, _rows(store, source, chosen, blind)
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
        shared = SharedFeatures(store, source, corpus)
        query = filled_query(sql_text("predict/corpus_shares"), shared.features)
        shares, own = store.frame(query, {"source": corpus}), shared.coarser(source, categories["category"])
        cues.append(np.log(_by_form(shares, "category", "share", own, "hidden_corpus ")))
    if using:
        shares = store.frame(sql_text("predict/llm_shares"), {"source": using})
        cues.append(_by_form(shares, "slot", "share", keys["id"], "llm_share "))
        cues.append(np.log(_by_form(shares, "slot", "share", keys["id"], "llm_log ")))
        cues.append(np.log(_by_form(shares, "slot", "document_share", keys["id"], "llm_document ")))
    if language_model:
        measures = measures_in_source(store, source, language_model, keys["id"])
        cues.append(pd.DataFrame(as_cues(measures, rows["seen_animacy"])))

    is_tally = keys["id"].isna().any() or (~keys["has_mention_id"] & (keys["mention_count"] != 1)).any()
    unit = "slot" if not is_corpus else "category" if is_tally else "mention"
    sample = store.value(sql_text("predict/text_sample"), {"source": source})
    return Items(source, corpus, unit, keys, categories, pd.concat(cues, axis=1), is_english(sample or ""))


def text_marks(all_keys: pd.DataFrame, with_ids: bool) -> pd.DataFrame:
    """(row, mark) pairs. Rows that share a mark come from the same text."""
    keys = all_keys[["document", "corpus_document", "text_digest", "id", "mention"]].astype("string")
    columns = [
        "document " + keys["document"],
        "document " + keys["corpus_document"],
        "document " + keys["mention"].str.extract(WSJ_ARTICLE)[0],
        "text " + keys["text_digest"],
    ]
    if with_ids:
        columns += ["id " + keys["id"], "id " + keys["mention"]]
    return pd.concat(columns).dropna().rename("mark").rename_axis("row").reset_index().drop_duplicates()


def text_numbers(keys: pd.DataFrame) -> Integers:
    """One number for all rows of a text, even where it serves several documents."""
    marks, rows = text_marks(keys, with_ids=True), len(keys)
    codes, distinct = pd.factorize(marks["mark"])
    size = rows + len(distinct)
    links = sparse.coo_array((np.ones(len(marks)), (marks["row"], rows + codes)), (size, size))
    return connected_components(links, directed=False)[1][:rows].astype(np.int64)


def in_batches(rows: Integers) -> Iterator[Integers]:
    return (rows[start : start + BATCH_ROWS] for start in range(0, len(rows), BATCH_ROWS))


class CueReader:
    """Reads each source once, for `fit` and `predict` alike. `using` names an LLM's answers."""

    def __init__(
        self, store: Store, blind: bool, language_model: LanguageModel | None, using: str | None = None
    ) -> None:
        self.store, self.blind, self.language_model, self.using = store, blind, language_model, using
        self.items = cache(lambda source: read_items(store, source, using, blind, language_model))

    def training(self, experiments: list[str], seed: int) -> Training:
        """The slots of all the experiments, one after another."""
        answers = [slot_counts(self.store, source) for source in experiments]
        read = list(map(self.items, experiments))
        counts = [
            own.n[own.rows_of("slot", items.keys["id"])] for own, items in zip(answers, read, strict=True)
        ]
        keys = pd.concat([items.keys for items in read], ignore_index=True)
        cues = pd.concat([items.cues for items in read], ignore_index=True)
        return Training(cues, np.vstack(counts), text_numbers(keys), answers[0].forms, seed)
