"""Takes parsed documents to the database in batches, and gathers what went wrong on the way."""

import gc
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa

from refvar.errors import InputError, check_choice
from refvar.progress import tracked
from refvar.readers.annotated import Broken, Document, Lines, quoted
from refvar.readers.options import EXCLUSIONS, CorpusOptions
from refvar.resources import sql_text
from refvar.store.loading import SourceLoad

log = logging.getLogger("refvar")

BATCH_NODES = 100_000
BATCH_CHARACTERS = 20_000_000
BATCH_COVERED_WORDS = 500_000
MAX_PROBLEMS = 100
EXAMPLES_SHOWN = 3
UNANNOTATED = "unannotated documents (no coreference), left out"
# Node numbers of different documents never meet.
NODES_A_DOCUMENT = 2**32

TEXT, NUMBER = pa.string(), pa.int64()
Schema = Mapping[str, pa.DataType]
SPAN_COLUMNS: Schema = {
    "ordinal": NUMBER,
    **dict.fromkeys(("mention", "document", "genre", "entity", "entity_type"), TEXT),
    "declared_head": NUMBER,
    "text": TEXT,
    **dict.fromkeys(("paragraph", "sentence", "first_word", "last_word"), NUMBER),
    **dict.fromkeys(("start_word", "end_word", "start_char", "end_char"), NUMBER),
}
PART_COLUMNS: Schema = {"ordinal": NUMBER, "first_node": NUMBER, "last_node": NUMBER}
DOCUMENT_COLUMNS: Schema = {"document": TEXT, "genre": TEXT, "title": TEXT, "metadata": pa.map_(TEXT, TEXT)}
SENTENCE_COLUMNS: Schema = {"document": TEXT, "paragraph": NUMBER, "sentence": NUMBER, "text": TEXT}

# Parses one document, given the number of its first node.
Parser = Callable[[int], Document]


@dataclass(frozen=True)
class Format:
    documents: Callable[[Path], Iterator[tuple[Lines, Parser]]]
    syntax_tables: Mapping[str, Schema]
    # The file in sql/ that derives each span's form, role and grounds for exclusion from those tables.
    traits: str
    where_coreference_goes: str


def _table(schema: Schema, rows: list[tuple[Any, ...]]) -> pa.Table:
    return pa.table(dict(zip(schema, zip(*rows, strict=True), strict=True)), pa.schema(schema))


class _Batch:
    def __init__(self, corpus_format: Format, ordinals: Iterator[int]) -> None:
        self.format, self.ordinals = corpus_format, ordinals
        self.documents: list[tuple[Any, ...]] = []
        self.sentences: list[tuple[Any, ...]] = []
        self.spans: list[tuple[Any, ...]] = []
        self.parts: list[tuple[int, ...]] = []
        self.syntax: dict[str, dict[str, list[Any]]] = {
            table: {name: [] for name in schema} for table, schema in corpus_format.syntax_tables.items()
        }
        self.nodes = self.characters = self.covered_words = 0

    def add(self, document: Document, characters: int) -> None:
        name, base = document.name, document.base
        self.documents.append((name, document.genre, document.title, document.metadata))
        self.sentences += [
            (name, paragraph, number, text)
            for number, paragraph, text in zip(count(1), document.paragraphs, document.sentences)
        ]
        for span, ordinal in zip(document.spans, self.ordinals, strict=False):
            self.spans.append((ordinal, *document.span_row(span)))
            for first, last in span.parts:
                self.parts.append((ordinal, base + first, base + last))
                self.covered_words += last - first + 1
        for table, columns in document.syntax.items():
            for column, values in columns.items():
                self.syntax[table][column] += values
        self.nodes += document.node_count
        self.characters += characters

    def is_full(self) -> bool:
        return (
            self.nodes >= BATCH_NODES
            or self.characters >= BATCH_CHARACTERS
            or self.covered_words >= BATCH_COVERED_WORDS
        )

    def tables(self) -> dict[str, pa.Table]:
        return {
            "document_records": _table(DOCUMENT_COLUMNS, self.documents),
            "sentence_records": _table(SENTENCE_COLUMNS, self.sentences),
            "staged_spans": _table(SPAN_COLUMNS, self.spans),
            "staged_parts": _table(PART_COLUMNS, self.parts),
            **{
                table: pa.table(self.syntax[table], pa.schema(schema))
                for table, schema in self.format.syntax_tables.items()
            },
        }


def _store(
    tables: dict[str, pa.Table], load: SourceLoad, corpus_format: Format, keep: frozenset[str]
) -> None:
    store = load.store
    for name in ("document_records", "sentence_records"):
        load.add(name, tables.pop(name))
    with ExitStack() as registered:
        for name, rows in tables.items():
            registered.enter_context(store.registered(name, rows))
        store.execute(f"CREATE TEMPORARY TABLE staged_traits AS {sql_text(corpus_format.traits)}")
        store.execute(
            f"CREATE TEMPORARY TABLE staged_chains AS {sql_text('load/corpus_mentions')}",
            {"keep": sorted(keep)},
        )
    load.add_chains("staged_chains")
    store.execute("DROP TABLE staged_traits; DROP TABLE staged_chains")


class _Notices:
    """Counts each kind of notice and keeps a few examples, so that each is one line."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.examples: dict[str, list[str]] = defaultdict(list)

    def add(self, what: str, example: str) -> None:
        self.counts[what] += 1
        if self.counts[what] <= EXAMPLES_SHOWN:
            self.examples[what].append(example)

    def log(self) -> None:
        for what, number in self.counts.items():
            more = "; ..." if number > EXAMPLES_SHOWN else ""
            examples = "; ".join(self.examples[what])
            log.warning("%s%s: %s (%s%s).", what[0].upper(), what[1:], f"{number:,}", examples, more)


class _Reading:
    def __init__(self, corpus_format: Format, options: CorpusOptions) -> None:
        self.format, self.options = corpus_format, options
        self.problems: list[str] = []
        self.notices = _Notices()
        self.places: dict[str, str] = {}
        self.bases = count(0, NODES_A_DOCUMENT)

    def _has_given_up(self) -> bool:
        return len(self.problems) >= MAX_PROBLEMS and not self.options.skip_broken

    def _accepts(self, document: Document) -> bool:
        place = f"{document.path}:{document.line}"
        if not document.spans:
            self.notices.add(UNANNOTATED, place)
            return False
        if document.name in self.places:
            raise Broken(
                document.line,
                f"the document id {quoted(document.name)} is already used at {self.places[document.name]}. "
                "Give each document its own id, or load the files as separate sources",
            )
        document.settle_spans()
        self.places[document.name] = place
        for what, line, example in document.notices:
            self.notices.add(what, f"{document.path}:{line}: {example}")
        return True

    def _documents(self, path: Path) -> Iterator[tuple[Document, int]]:
        """The file's sound, annotated documents, each with its length in characters."""
        lines = None
        try:
            for lines, parse in self.format.documents(path):
                if self._has_given_up():
                    return
                try:
                    document = parse(next(self.bases))
                    if self._accepts(document):
                        yield document, lines.characters
                except Broken as broken:
                    self.problems.append(f"{path}:{broken.line}: {broken}.")
        except InputError as error:
            rest = (
                "" if lines is None else f" Nothing after line {lines.first + len(lines.lines) - 1} was read."
            )
            self.problems.append(f"{error}{rest}")
        else:
            if lines is None:
                self.notices.add(UNANNOTATED, f"{path}:1")

    def _finish(self) -> None:
        if self.problems and not (self.options.skip_broken and self.places):
            raise InputError(self.problems)
        if not self.places:
            raise InputError(
                f"{self.notices.examples[UNANNOTATED][0]}: unannotated: no document has any coreference. "
                f"It belongs {self.format.where_coreference_goes}."
            )
        self.options.skipped.extend(self.problems)
        self.notices.log()

    def batches(self, paths: Sequence[Path]) -> Iterator[_Batch]:
        ordinals = count(1)
        batch = _Batch(self.format, ordinals)
        for path in tracked(paths, "Reading", len(paths)):
            for document, characters in self._documents(path):
                # After a problem the load will fail, and reading goes on only to find the others.
                if self.options.skip_broken or not self.problems:
                    batch.add(document, characters)
                if batch.is_full():
                    yield batch
                    batch = _Batch(self.format, ordinals)
        self._finish()
        if batch.documents:
            yield batch


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Parsing makes millions of lists and no cycles, so the garbage collector would only walk them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def read_corpus(
    paths: Sequence[Path], load: SourceLoad, options: CorpusOptions, corpus_format: Format
) -> None:
    for reason in sorted(options.keep):
        check_choice("exclusion", reason, EXCLUSIONS)
    if not paths:
        raise InputError("There are no files to load.")
    load.bound_memory()
    # DuckDB takes one batch while the next is parsed. Only the worker uses the connection meanwhile.
    with _collector_paused(), ThreadPoolExecutor(max_workers=1) as worker:
        storing: Future[None] | None = None
        for batch in _Reading(corpus_format, options).batches(paths):
            if storing:
                storing.result()
            storing = worker.submit(_store, batch.tables(), load, corpus_format, options.keep)
        if storing:
            storing.result()
