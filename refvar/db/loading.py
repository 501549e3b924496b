"""The one path by which rows enter the database: map labels, derive, check, tally, commit."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import pyarrow as pa

from refvar.columns import DERIVED, FEATURES, HISTORIES, INHERITED_BY_SLOTS, KINDS, MEASURE_NAMES
from refvar.db.column_types import record_column_types
from refvar.db.connection import Store, identifier, literal, with_values
from refvar.db.forms import CLOSED_FEATURES, Labels, own_labels
from refvar.db.memory import bounded_memory, registered_briefly
from refvar.db.results import delete_runs_on
from refvar.errors import InputError, RefvarError, check_choice
from refvar.resources import sql_text

RECORD_TABLES = (
    "document_records",
    "sentence_records",
    "mention_records",
    "gapped_text_records",
    "slot_records",
    "response_records",
    "source_forms",
    "source_columns",
    "source_inputs",
    "uncorrected_mentions",
    "source_records",
)
CHAIN_POSITIONS = ("paragraph", "sentence", "start_word", "end_word")
# Its licence asks for this wherever its sentences are quoted, and its files do not carry it.
GUM_CREDIT = (
    "GUM, by Amir Zeldes and the GUM annotators. "
    "Each text has its own author and licence: see github.com/amir-zeldes/gum"
)
# A corpus reader gives a struct.
AS_MAP = "cast(extra AS MAP(TEXT, TEXT))"
MAX_NAME_LENGTH = 200

# Row dictionaries, an Arrow table, or SQL that can follow FROM.
Rows: TypeAlias = list[dict[str, Any]] | pa.Table | str


def _sets_with_tallies(store: Store) -> list[str | None]:
    """An upgrade leaves a view in their place if a set cannot count some source."""
    return [
        None,
        *(name for name in store.feature_sets() if store.has_table(store.schema_of(name), "stored_tallies")),
    ]


def store_tallies(store: Store, source: str) -> None:
    for feature_set in _sets_with_tallies(store):
        schema = identifier(store.schema_of(feature_set))
        try:
            store.execute(
                f"INSERT INTO {schema}.stored_tallies SELECT * FROM {schema}.fresh_tallies WHERE source = ?",
                [source],
            )
        except RefvarError as error:
            if feature_set is None:
                raise
            raise RefvarError(
                f"The feature set {feature_set} cannot be computed for {source}. Change it or drop it. {error}"
            ) from error


def delete_tallies(store: Store, source: str) -> None:
    for feature_set in _sets_with_tallies(store):
        store.execute(
            f"DELETE FROM {identifier(store.schema_of(feature_set))}.stored_tallies WHERE source = ?",
            [source],
        )


@dataclass(frozen=True)
class Source:
    name: str
    kind: str = "corpus"
    corpus: str | None = None
    credit: str | None = None
    origin: str = "user"
    settings: Mapping[str, Any] = field(default_factory=dict)
    instructions: str | None = None
    # The labels that it was told to accept as forms.
    forms: Sequence[str] = ()
    # Which earlier mentions are antecedents: the papers' rule, unless a user's load says otherwise.
    history: str = "kept"


def _as_arrow(rows: list[dict[str, Any]]) -> pa.Table:
    maps = pa.map_(pa.string(), pa.string())
    names = dict.fromkeys(name for row in rows for name in row)
    return pa.table(
        {
            name: pa.array([row.get(name) for row in rows], maps if name in ("extra", "metadata") else None)
            for name in names
        }
    )


def _select(columns: Mapping[str, str], relation: str) -> str:
    texts = ", ".join(
        f"cast({name} AS TEXT) AS {name}"
        for name in ("label", *FEATURES)
        if identifier(name) in columns.get(name, "")
    )
    typed = f"(SELECT * REPLACE ({texts}) FROM {relation})" if texts else relation
    return f"SELECT {', '.join(f'{sql} AS {identifier(name)}' for name, sql in columns.items())} FROM {typed}"


class SourceLoad:
    """Takes one source's rows. Columns are those of the tables in schema/; any may be left out.

    `ordinal` numbers the rows as the reader likes, and `locate` turns one into `file:line` for messages.
    """

    def __init__(
        self, store: Store, source: Source, synonyms: Mapping[str, str] | None, until_done: ExitStack
    ) -> None:
        self.store = store
        self.source = source
        self.locate: Callable[[int], str] = lambda ordinal: f"{source.name}, row {ordinal}"
        inherited = own_labels(store, source.corpus) if source.corpus else []
        self.labels = Labels(store, synonyms, [*source.forms, *inherited])
        self._until_done = until_done
        # The chain features and measures that the rows did not give.
        self.derived: set[str] = set()

    def bound_memory(self) -> None:
        """For a reader that adds small batches: keep DuckDB from caching them all, up to the commit."""
        self._until_done.enter_context(bounded_memory(self.store))

    @contextmanager
    def _relation(self, rows: Rows) -> Iterator[str]:
        if isinstance(rows, str):
            yield rows
        else:
            with registered_briefly(
                self.store, "incoming", _as_arrow(rows) if isinstance(rows, list) else rows
            ) as name:
                yield name

    def _mapped(self, relation: str, table: str) -> dict[str, str]:
        """The SQL for each column that the relation gives the table."""
        given = self.store.columns_of(relation)
        columns = {name: identifier(name) for name in given} | {"source": literal(self.source.name)}
        columns |= {name: self.labels.feature(name) for name in FEATURES if name in given}
        if "label" in given:
            own = "cast(fine_form AS TEXT), " if "fine_form" in given else ""
            columns["fine_form"] = f"coalesce({own}{self.labels.fine_form()})"
        if "label" in given and table != "slot_records":
            own = "cast(excluded AS TEXT), " if "excluded" in given else ""
            columns["excluded"] = f"coalesce({own}{self.labels.exclusion()})"
        return columns

    def add(self, table: str, rows: Rows) -> None:
        """Insert rows with their labels mapped."""
        if len(rows):
            with self._relation(rows) as relation:
                self.store.execute(
                    f"INSERT INTO {table} BY NAME {_select(self._mapped(relation, table), relation)}"
                )

    def add_chains(self, rows: Rows) -> None:
        """Insert the mentions of whole documents, deriving the chain features that the rows lack.

        Rows need a unique `ordinal`, a `label`, a `document` and an `entity`. They may give `paragraph`,
        `sentence`, `start_word` and `end_word`, all counted from the start of the document, and a
        `history_reason` where what a mention is to the next one does not follow from `excluded`.
        """
        if not len(rows):
            return
        with self._relation(rows) as relation:
            columns = self._mapped(relation, "mention_records")
            columns |= {"extra": AS_MAP} if "extra" in columns else {}
            values = {name: f"staged.{name}" for name in (*columns, "history_reason")}
            for name in (name for name in DERIVED if name not in columns):
                values[name] = (
                    f"coalesce(derived.{name}, 'unknown')" if name in FEATURES else f"derived.{name}"
                )
                self.derived.add(name)
            columns |= {name: f"cast({columns.get(name, 'NULL')} AS BIGINT)" for name in CHAIN_POSITIONS}
            defaults = dict.fromkeys(("grammatical_role", "animacy"), "'unknown'")
            defaults |= {
                "history_reason": columns["excluded"],
                "text": "NULL::TEXT",
                "extra": "NULL::MAP(TEXT, TEXT)",
            }
            joined = f" LEFT JOIN ({sql_text('db/chain_features')}) AS derived USING (ordinal)"
            # The built-in sources must equal their tallies.
            if self.source.origin == "user":
                values["extra"] = self._with_measures(relation, "extra" in columns)
                settings = {
                    "has_rivals": "competing_referents" not in columns
                    or self._has_values(relation, "competing_referents"),
                    "is_table": self.source.settings.get("reader") == "table",
                }
                measures = with_values(sql_text("db/discourse_measures"), settings)
                joined += f" LEFT JOIN ({measures}) AS measures USING (ordinal)"
            flagged = with_values(sql_text("db/flagged_mentions"), {"history": self.source.history})
            # Not a temporary table, which DuckDB would hold on to until the commit. Arrow is cheap to read twice.
            kept = "MATERIALIZED" if isinstance(rows, str) else "NOT MATERIALIZED"
            self.store.execute(
                "INSERT INTO mention_records BY NAME"
                f" WITH staged_mentions AS {kept} ({_select(defaults | columns, relation)}),"
                f" flagged_mentions AS MATERIALIZED ({flagged})"
                f" {_select(values, 'staged_mentions AS staged')}{joined} ORDER BY staged.ordinal"
            )

    def _has_values(self, relation: str, column: str) -> bool:
        return bool(self.store.rows(f"SELECT 1 FROM {relation} WHERE {column} IS NOT NULL LIMIT 1"))

    def _with_measures(self, relation: str, has_extra: bool) -> str:
        """The SQL for `extra`, with each measure that is known and that the rows have no column for."""
        keys = f"SELECT DISTINCT unnest(map_keys({AS_MAP})) FROM {relation}"
        own = self.store.column(keys) if has_extra else []
        names = [name for name in MEASURE_NAMES if name not in own]
        self.derived.update(names)
        entries = ", ".join(f"{{key: '{name}', value: cast(measures.{name} AS TEXT)}}" for name in names)
        known = f"list_filter([{entries}], LAMBDA one: one.value IS NOT NULL)"
        return f"map_from_entries(list_concat(map_entries(staged.extra), {known}))"

    def add_slots_of(self, corpus: str, rows: Rows) -> None:
        """Insert slots that take their features and original wording from the corpus's `mention`."""
        with self._relation(rows) as relation:
            given = self.store.columns_of(relation)
            listed = ", ".join(f"m.{column}" for column in INHERITED_BY_SLOTS if column not in given)
            added = self.store.value(
                f"INSERT INTO slot_records BY NAME SELECT $source AS source, gaps.*, {listed}"
                f" FROM {relation} AS gaps JOIN mention_records AS m ON m.source = $corpus"
                " AND coalesce(m.mention, cast(m.ordinal AS TEXT)) = gaps.mention",
                {"source": self.source.name, "corpus": corpus},
            )
            if added != self.store.value(f"SELECT count(*) FROM {relation}"):
                raise RefvarError(f"Some slots of {self.source.name} are not mentions of {corpus}.")

    def _label_problems(self) -> Iterator[str]:
        # In the papers' data, a role that we do not know is damage.
        features = FEATURES if self.source.origin == "full" else CLOSED_FEATURES
        for table, columns in (
            ("mention_records", ("label", *features)),
            ("slot_records", ("label", *features)),
            ("response_records", ("label",)),
        ):
            for column in columns:
                for label, ordinal, rows in self.store.rows(
                    f"SELECT {column}, min(ordinal), count(*) FROM {table}"
                    f" WHERE source = ? AND {self.labels.is_unknown(column)} GROUP BY 1 ORDER BY 2 LIMIT 20",
                    [self.source.name],
                ):
                    yield (
                        f"{self.source.name if ordinal is None else self.locate(ordinal)}: unknown "
                        f"{'form' if column == 'label' else column} {label[:60]!r}"
                        f"{f' (in {rows} rows)' if rows > 1 else ''}. "
                        f"Accepted: {', '.join(self.labels.accepted(column))}."
                        + (
                            " Map it with --label, or name your own forms with --forms."
                            if column == "label"
                            else ""
                        )
                    )

    def _about_derivation(self) -> dict[str, list[str]]:
        """A corpus with either of these keys holds all that it takes to correct it."""
        if self.source.origin != "user" or self.source.kind != "corpus":
            return {}
        return {"derived": sorted(self.derived)} if self.derived else {"joined": []}

    def _finish(self) -> None:
        named = {"source": self.source.name}
        problems = list(self._label_problems())
        problems += [
            f"{self.source.name}: {problem}."
            for problem in self.store.column(sql_text("db/integrity_problems"), named)
        ]
        if problems:
            raise InputError(problems)
        record_column_types(self.store, self.source.name)
        store_tallies(self.store, self.source.name)
        source = self.source
        is_gum = "SELECT bool_or(starts_with(document, 'GUM_')) FROM document_records WHERE source = $source"
        credit = source.credit or (GUM_CREDIT if self.store.value(is_gum, named) else None)
        for label in source.forms:
            self.store.execute("INSERT INTO source_forms VALUES (?, ?)", [source.name, label])
        self.store.execute(
            "INSERT INTO source_records VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [
                *(source.name, source.kind, source.corpus, credit, source.origin),
                json.dumps({**source.settings, **self._about_derivation()}, sort_keys=True),
                source.instructions,
                self.store.value(sql_text("db/fingerprint"), named),
            ],
        )


def check_source_name(name: str) -> None:
    if not name.strip() or not name.isprintable() or len(name) > MAX_NAME_LENGTH:
        raise RefvarError(f"A source's name must be 1 to {MAX_NAME_LENGTH} printable characters.")


def delete_source(store: Store, name: str) -> None:
    with store.transaction():
        delete_tallies(store, name)
        delete_runs_on(store, name)
        for table in RECORD_TABLES:
            store.execute(f"DELETE FROM {table} WHERE source = ?", [name])


@contextmanager
def loading(
    store: Store, source: Source, *, replace: bool = False, synonyms: Mapping[str, str] | None = None
) -> Iterator[SourceLoad]:
    """Load one source, whole or not at all."""
    check_choice("kind", source.kind, KINDS)
    check_choice("history", source.history, HISTORIES)
    check_source_name(source.name)
    with ExitStack() as until_done, store.transaction():
        if store.value("SELECT count(*) FROM source_records WHERE source = ?", [source.name]):
            if not replace:
                raise RefvarError(
                    f"There is already a source named {source.name}. Add --replace to replace it."
                )
            delete_source(store, source.name)
        load = SourceLoad(store, source, synonyms, until_done)
        yield load
        load._finish()
