"""Loads a user's tables: mentions with ready features or with positions, counts, or an experiment."""

import logging
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np

from refvar.columns import CHAIN_ATTRIBUTES, FEATURES, INHERITED_BY_SLOTS, POSITIONS
from refvar.db import table_rules as rules
from refvar.db.amending import MENTIONS_PER_PASS
from refvar.db.borrowing import OWN_FEATURES
from refvar.db.connection import Store, literal, with_values
from refvar.db.forms import Labels, own_labels
from refvar.db.loading import SourceLoad, loading
from refvar.db.memory import in_row_groups, registered_briefly, without_text_compression
from refvar.db.sources import STRINGS, kind_of
from refvar.errors import InputError, RefvarError, check_choice
from refvar.files.delimited import column_name
from refvar.files.tables import SUFFIXES, InMemory, open_table
from refvar.files.text import plain_stem
from refvar.progress import tracked
from refvar.readers.request import Reader, Request
from refvar.readers.tables.headings import Columns, known_headings, no_document_column
from refvar.readers.tables.survey import own_forms
from refvar.resources import sql_text

log = logging.getLogger("refvar")

# Not the wording, nor the ids of mentions, of which each row has its own.
NAMING_COLUMNS = ("document", "entity", "genre", "referent_type", "slot", "participant", "referent")
EXAMPLES_SHOWN = 3

WORD_ENDS = ("last_word", "end_word")
SLOT_COLUMNS = (
    "mention",
    "document",
    "genre",
    "referent",
    "referent_type",
    "original_form",
    *FEATURES,
    *CHAIN_ATTRIBUTES,
)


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


class _TableLoad:
    def __init__(self, tables: Sequence[Columns], load: SourceLoad) -> None:
        self.tables, self.load, self.store = tables, load, load.store
        self.columns = tables[0]
        self._rows_before: list[int] = []
        load.locate = self._locate
        for other in tables[1:]:
            if differing := sorted(other.names ^ self.columns.names):
                raise InputError(
                    f"{other.table.name} and {self.columns.table.name} do not both have {', '.join(differing)}. "
                    "Give them the same columns, or load them as two sources."
                )

    def _locate(self, ordinal: int) -> str:
        file = bisect_left(self._rows_before, ordinal) - 1
        return self.tables[file].table.locate(ordinal - self._rows_before[file])

    def _located(self, problems: list[tuple]) -> InputError:
        return InputError(f"{self._locate(row)}: {cause}." for row, cause in problems)

    def _batches(self) -> Iterator[str]:
        """Each batch as SQL that is valid until the next."""
        count, problems = 0, []
        for columns in self.tables:
            self._rows_before.append(count)
            for batch in columns.table.full_batches():
                numbered = batch.append_column("#", [np.arange(count + 1, count + len(batch) + 1)])
                count += len(batch)
                numbered, numeric = columns.with_plain_numbers(numbered)
                with registered_briefly(self.store, "table_batch", in_row_groups(numbered)) as name:
                    problems += self.store.rows(columns.problems(name, numeric))
                    if not problems:
                        yield columns.select(name, numeric)
        if problems:
            raise self._located(problems[:20])
        if not count:
            raise InputError(f"{self.columns.table.name}: there are no rows below the header.")

    def _stage(self) -> None:
        for number, rows in enumerate(self._batches()):
            if not number:
                self.store.execute(f"CREATE OR REPLACE TEMPORARY TABLE table_rows AS FROM {rows} LIMIT 0")
                self.store.execute("ALTER TABLE table_rows ADD COLUMN IF NOT EXISTS extra MAP(TEXT, TEXT)")
            self.store.execute(f"INSERT INTO table_rows BY NAME FROM {rows}")
        join_spellings(self.store, self.tables, "table_rows")

    def _refuse(self, condition: str, cause: str) -> None:
        if rows := self.store.column(f"SELECT ordinal FROM table_rows WHERE {condition} ORDER BY 1 LIMIT 5"):
            raise self._located([(row, cause) for row in rows])

    def ready_mentions(self) -> None:
        offsets = ", ".join(name for name in ("start_word", "end_word") if name in self.columns)
        for rows in self._batches():
            self.load.add(
                "mention_records", f"(SELECT * EXCLUDE ({offsets}) FROM {rows})" if offsets else rows
            )
        join_spellings(
            self.store, self.tables, "mention_records", f"source = {literal(self.load.source.name)}"
        )

    def _check_files_are_documents(self) -> None:
        """Two texts taken as one would share their chains."""
        position = ", ".join(name for name in POSITIONS if name in self.columns and name not in WORD_ENDS)
        candidates = {name: f"extra[{literal(name)}]" for table in self.tables for name in table.extra}
        candidates |= {"genre": "genre"} if "genre" in self.columns else {}
        for heading, value in candidates.items():
            rows = f"SELECT ordinal, document, [{position}] AS place, {value} AS part FROM table_rows"
            for row in self.store.column(
                f"WITH parted_rows AS ({rows}) {sql_text('readers/tables/restart')}"
            ):
                evidence = f", and positions start again as {heading} changes"
                raise no_document_column(self._locate(row), heading, evidence)
        goes_back = f"[{position}] < lag([{position}]) OVER (PARTITION BY document ORDER BY ordinal)"
        for row in self.store.column(
            f"SELECT ordinal FROM table_rows QUALIFY {goes_back} ORDER BY 1 LIMIT 1"
        ):
            log.warning(
                "%s: positions go back. If the file holds several texts, name their column with "
                "--column document=NAME.",
                self._locate(row),
            )

    def _refuse_rows_pasted_twice(self) -> None:
        """Without word positions, a repeated row could be a second mention, but not a repeated run of rows."""
        position = ", ".join(name for name in ("paragraph", "sentence") if name in self.columns)
        cells = ", ".join(name for name in self.store.columns_of("table_rows") if name != "ordinal")
        rows = f"SELECT ordinal, document, [{position}] AS place, hash({cells}) AS cells FROM table_rows"
        for row in self.store.column(
            f"WITH placed_rows AS ({rows}) FROM ({sql_text('readers/tables/pasted_twice')})"
        ):
            raise self._located(
                [(row, "the sentences start again, with rows that came before. Remove the copy")]
            )

    def positioned_mentions(self) -> None:
        self._stage()
        if any(table.is_document_assumed for table in self.tables):
            self._check_files_are_documents()
        names = self.store.columns_of("table_rows")
        if not {"start_word", "first_word"}.intersection(names) and {"paragraph", "sentence"} & set(names):
            self._refuse_rows_pasted_twice()
        added = rules.word_span(names) | (
            {} if rules.gives_word_distance(names) else {"word_distance": "NULL"}
        )
        if self.columns.goes_by_clauses():
            whole = "coalesce(regexp_full_match(extra['clause'], '[0-9]{1,9}'), FALSE)"
            self._refuse(f"NOT {whole}", "clause is no whole number. Correct it, or rename the column")
            # The clause gives the order, and its rows keep theirs.
            added = dict.fromkeys(("start_word", "end_word"), "cast(extra['clause'] AS BIGINT)") | {
                "word_distance": "NULL"
            }
        if {"paragraph", "sentence"} <= set(names) and self.store.value(sql_text("db/sentences_restart")):
            log.warning("Sentence numbers start again in each paragraph, so sentence distance is unknown.")
            added |= dict.fromkeys(rules.SUBTRACTS_SENTENCES, "NULL")
        listed = "".join(f", {sql} AS {name}" for name, sql in added.items() if name not in names)
        self._refuse("document IS NULL", "document is empty, so the mention has no place in a chain")
        self.store.execute(
            f"CREATE OR REPLACE TEMPORARY TABLE passes AS {sql_text('readers/tables/passes')}",
            {"size": MENTIONS_PER_PASS},
        )
        for boundary in self._rows_before[1:]:
            in_two = "SELECT last_row, 'an earlier file has a document with this id' FROM passes"
            if problems := self.store.rows(
                f"{in_two} WHERE first_row <= $1 AND $1 < last_row ORDER BY 1 LIMIT 5", [boundary]
            ):
                raise self._located(problems)
        optional = ("paragraph", "sentence", "excluded", "n")
        for_checks = "".join(f", cast(NULL AS INTEGER) AS {name}" for name in optional if name not in names)
        for_checks += f", {self.load.labels.fine_form()} AS fine_form"
        ranges = "SELECT pass, min(first_row), max(last_row) FROM passes GROUP BY 1 ORDER BY 1"
        for number, first, last in tracked(self.store.rows(ranges), "Deriving features"):
            rows = (
                f"(SELECT *{listed} FROM table_rows WHERE ordinal BETWEEN {first} AND {last}"
                f" AND document IN (SELECT document FROM passes WHERE pass = {number}))"
            )
            if problems := self.store.rows(
                f"WITH placed_rows AS (SELECT *{for_checks} FROM {rows}) SELECT ordinal, problem"
                f" FROM ({rules.position_problems(names)}) WHERE problem IS NOT NULL ORDER BY ordinal LIMIT 10"
            ):
                raise self._located(problems)
            self.load.add_chains(rows)
        self.store.execute("DROP TABLE temp.passes")

    def _check_slots_agree(self, names: list[str]) -> None:
        values = ", ".join(f"coalesce(trim(cast({name} AS TEXT)), '') AS {name}" for name in names)
        long = f"UNPIVOT (SELECT ordinal, slot, {values} FROM table_rows) ON {', '.join(names)}"
        problems = [
            f"{self._locate(row)}: slot {slot} has {name} {value!r}, but {first_value!r} at {self._locate(first_row)}. "
            "A slot's id must be unique, and its rows must agree."
            for slot, name, first_row, first_value, row, value in self.store.rows(
                f"WITH slot_values AS ({long}) FROM ({sql_text('readers/tables/slot_conflicts')})"
            )
        ]
        if problems:
            raise InputError(problems)

    def _own_slots(self) -> str:
        names = [name for name in SLOT_COLUMNS if name in self.columns]
        if names:
            self._check_slots_agree(names)
        values = [
            f"arg_min({name}, ordinal) AS {'label' if name == 'original_form' else name}" for name in names
        ]
        # A further column describes the slot, and can be a feature, if no slot has two values of it.
        varies = sql_text("readers/tables/varies_within_slot")
        constant = [
            literal(name) for name in self.columns.extra if not self.store.value(varies, {"name": name})
        ]
        if constant:
            values.append(
                f"MAP {{{', '.join(f'{key}: any_value(extra[{key}])' for key in constant)}}} AS extra"
            )
        listed = ", ".join(["slot", "min(ordinal) AS ordinal", *values])
        return f"(SELECT {listed} FROM table_rows GROUP BY slot ORDER BY slot)"

    def _with_inherited(self, own: str, corpus: str) -> str:
        """The table's own columns win; the corpus supplies the rest."""
        inherited = f"({with_values(sql_text('readers/tables/inherited_slots'), {'corpus': corpus})})"
        self._refuse(
            f"slot NOT IN (SELECT slot FROM {inherited})", f"the slot is no mention or slot of {corpus}"
        )
        given = self.store.columns_of(own)
        values = {name: f"theirs.{name}" for name in ("mention", "gap_number", *INHERITED_BY_SLOTS)}
        values |= {name: f"own.{name}" for name in given}
        if "label" in given:
            del values["fine_form"]
        if names := ", ".join(map(literal, self.columns.extra)):
            # The referent's age must not pass for a participant's.
            unless_own = f"{{key: one.key, value: CASE WHEN one.key NOT IN ({names}) THEN one.value END}}"
            values["extra"] = (
                f"map_from_entries(list_transform(map_entries(theirs.extra), LAMBDA one: {unless_own}))"
            )
        if "extra" in given:
            values["extra"] = f"map_concat(coalesce({values['extra']}, MAP {{}}), own.extra)"
        listed = ", ".join(f"{sql} AS {name}" for name, sql in values.items())
        return f"(SELECT {listed} FROM {own} AS own JOIN {inherited} AS theirs ON own.slot = theirs.slot)"

    def _check_one_systems_samples(self) -> None:
        rules.refuse_weighted_strings(self.columns.table.name, self.columns.extra)
        for name in (name for name in self.columns.extra if name in rules.PREDICTOR_COLUMNS):
            if self.store.value("SELECT count(DISTINCT extra[?]) > 1 FROM table_rows", [name]):
                raise InputError(
                    f"{self.columns.table.name}: it holds more than one {name}. Load each as a source."
                )

    def experiment(self) -> None:
        self._stage()
        self._refuse("slot IS NULL", "slot is empty")
        if self.columns.are_strings:
            self._check_one_systems_samples()
        corpus, slots = self.load.source.corpus, self._own_slots()
        features = [feature for feature in FEATURES if feature in self.columns]
        if corpus and not features:
            slots = self._with_inherited(slots, corpus)
        elif corpus and len(features) < len(FEATURES):
            log.warning("The table has %s, so no feature is taken from %s.", ", ".join(features), corpus)
        self.load.add("slot_records", slots)
        lists_answers = "participant" in self.columns and not self.columns.wide and "n" not in self.columns
        if lists_answers and (repeated := self.store.value(sql_text("readers/tables/repeated_answers"))):
            log.warning(
                "%d answers repeat a participant's earlier answer to a slot. All are counted.", repeated
            )
        kept = {"ordinal", "slot", "participant", "text", "label", "excluded", "n", "extra"}
        listed = ", ".join(name for name in self.store.columns_of("table_rows") if name in kept)
        self.load.add("response_records", f"(SELECT {listed} FROM table_rows)")


def _read(tables: Sequence[Columns], load: SourceLoad) -> None:
    reader, columns = _TableLoad(tables, load), tables[0]
    if "slot" in columns:
        reader.experiment()
    elif rules.derives_chains(columns.table.name, columns.names) or columns.goes_by_clauses():
        if any(table.document for table in tables):
            log.info("There is no column document, so each file is one document.")
        reader.positioned_mentions()
    else:
        reader.ready_mentions()
    load.store.execute("DROP TABLE IF EXISTS temp.table_rows")


def _load(store: Store, inputs: Sequence[Path | InMemory], request: Request) -> list[str]:
    source = request.source()
    inherited = own_labels(store, request.corpus) if request.corpus else []
    labels = Labels(store, request.labels, request.forms or inherited)
    known, named = (
        known_headings(request.columns, labels),
        list(map(column_name, filter(None, request.columns.values()))),
    )
    tables = [
        Columns(
            open_table(table, known, request.sheet, encoding=request.encoding, named=named),
            request.columns,
            labels,
            plain_stem(table) if isinstance(table, Path) else None,
        )
        for table in inputs
    ]
    found = own_forms(tables, labels, is_n_named="n" in request.columns)
    source = replace(source, forms=request.forms or found)
    if "slot" in tables[0]:
        check_choice("kind of experiment", request.kind or "human", ("human", "llm"))
        if request.corpus and (request.corpus == request.name or kind_of(store, request.corpus) != "corpus"):
            raise RefvarError(
                f"--corpus must name another source that is a corpus, which {request.corpus} is not."
            )
        source = replace(source, kind=request.kind or "human", corpus=request.corpus)
        if request.corpus and any(feature in tables[0] for feature in FEATURES):
            source = replace(source, settings={**source.settings, **OWN_FEATURES})
        if tables[0].are_strings:
            source = replace(source, settings={**source.settings, **STRINGS})
    elif request.corpus or request.kind not in (None, "corpus"):
        raise InputError(
            f"{tables[0].table.name}: an experiment needs a column slot. Use --column slot=NAME."
        )
    faster = nullcontext() if "text" in tables[0] else without_text_compression(store)
    with loading(store, source, replace=request.replace, synonyms=request.labels) as load, faster:
        _read(tables, load)
    return [source.name]


# A line of short cells, one of which heads a column that a table cannot do without.
_CELL, _SEPARATOR = r"[^\n\t,;|]{0,60}", r"[\t,;|]"
_NEEDED = "(?:form|slot|pronoun)"
_HEADER = (
    rf'(?i)^(?:{_CELL}{_SEPARATOR})* ?"?{_NEEDED}"? ?(?:{_SEPARATOR}{_CELL})*$|^(?:"[^"\n]*" )*"{_NEEDED}"'
)
# The old kinds of workbook are claimed so that the user is told how to save them.
READER = Reader(
    _load, (*SUFFIXES, ".xls", ".ods"), ("columns", "labels", "forms", "sheet", "corpus", "kind"), _HEADER
)
