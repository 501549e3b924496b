"""Takes parsed documents to the database in batches, and gathers what went wrong on the way."""

import gc
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa

from refvar.errors import InputError, check_choice
from refvar.progress import tracked
from refvar.readers.coreference.annotated import Broken, Document, Passage, quoted
from refvar.readers.coreference.span_annotation import as_extra, span_annotation
from refvar.readers.coreference.span_table import part_table, span_table
from refvar.readers.request import Request
from refvar.resources import sql_text
from refvar.store.connection import Store, plain_errors, with_values
from refvar.store.loading import SourceLoad, loading
from refvar.store.memory import on_loan

log = logging.getLogger("refvar")

OPTIONS = ("keep", "skip_broken")
BATCH_NODES = 200_000
BATCH_DOCUMENTS = 5_000
BATCH_CHARACTERS = 20_000_000
BATCH_COVERED_WORDS = 500_000
MAX_PROBLEMS = 100
EXAMPLES_SHOWN = 3
UNANNOTATED = "unannotated documents (no coreference), left out"
# The columns that corpus_mentions.sql takes from a traits query. Any others are kept as annotation.
TRAITS = ("ordinal", "entity_type", "label", "grammatical_role", "animacy", "grounds")
# The columns of a span that only serve to derive others.
ONLY_STAGED = ("ordinal", "entity_type", "extent", "declared_head", "speaker")
# Node numbers of different documents never meet.
NODES_A_DOCUMENT = 2**32

# Parses one document, given the number of its first node.
Parser = Callable[[int], Document]


@dataclass(frozen=True)
class Format:
    documents: Callable[[Path], Iterator[tuple[Passage, Parser]]]
    # The name under which the documents' syntax is staged.
    syntax_table: str
    # The file in sql/ that derives each span's form, role and grounds for exclusion from that table.
    traits: str
    where_coreference_goes: str
    # Whether animacy comes from entity types, so that their absence is worth a notice.
    has_entity_types: bool = False


@dataclass
class _Batch:
    first_ordinal: int
    documents: list[Document] = field(default_factory=list)
    spans: int = 0
    nodes: int = 0
    characters: int = 0
    covered_words: int = 0

    def add(self, document: Document, characters: int) -> None:
        self.documents.append(document)
        self.spans += len(document.spans)
        self.nodes += len(document.syntax)
        self.characters += characters
        self.covered_words += document.covered_words

    def is_full(self) -> bool:
        return (
            len(self.documents) >= BATCH_DOCUMENTS
            or self.nodes >= BATCH_NODES
            or self.characters >= BATCH_CHARACTERS
            or self.covered_words >= BATCH_COVERED_WORDS
        )

    def tables(self, syntax_table: str) -> dict[str, Any]:
        """Empties the batch, so that its many small objects are gone before the next is parsed."""
        documents, self.documents = self.documents, []
        sentences = {
            "document": [d.name for d in documents for _ in d.paragraphs],
            "paragraph": [paragraph for d in documents for paragraph in d.paragraphs],
            "sentence": [number for d in documents for number in range(1, len(d.paragraphs) + 1)],
            "text": [text for d in documents for text in d.placement.texts],
        }
        return {
            "document_records": [
                {"document": d.name, "genre": d.genre, "title": d.title, "metadata": d.metadata}
                for d in documents
            ],
            "sentence_records": pa.table(sentences),
            "annotation": span_annotation(documents),
            "staged_spans": span_table(documents, self.first_ordinal),
            "staged_parts": part_table(documents, self.first_ordinal),
            syntax_table: pa.concat_tables(d.syntax for d in documents).combine_chunks(),
        }


def _store(tables: dict[str, Any], load: SourceLoad, traits: str, keep: Sequence[str]) -> None:
    store = load.store
    for name in ("document_records", "sentence_records"):
        load.add(name, tables.pop(name))
    spans = tables["staged_spans"]
    annotation = tables.pop("annotation") | {"speaker": spans["speaker"].combine_chunks()}
    # Results pass through Arrow, since a temporary table would keep its space until the commit.
    with ExitStack() as loans, plain_errors():
        for name in list(tables):
            loans.enter_context(on_loan(store, name, tables.pop(name)))
        derived = store.connection.sql(traits).to_arrow_table().sort_by("ordinal")
        loans.enter_context(on_loan(store, "staged_traits", derived))
        query = with_values(sql_text("readers/coreference/corpus_mentions"), {"keep": list(keep)})
        mentions = store.connection.sql(query).to_arrow_table().sort_by("ordinal")
    # All three have one row per span, in order. Setting them side by side is faster than a join.
    for name in spans.drop_columns(list(ONLY_STAGED)).column_names:
        mentions = mentions.append_column(name, spans[name])
    annotation |= {
        name: derived[name].combine_chunks() for name in derived.column_names if name not in TRAITS
    }
    extra = as_extra(annotation)
    load.add_chains(mentions if extra is None else mentions.append_column("extra", extra))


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
    def __init__(self, corpus_format: Format, request: Request) -> None:
        self.format, self.request = corpus_format, request
        self.problems: list[str] = []
        self.notices = _Notices()
        self.places: dict[str, str] = {}
        self.entity_types: set[str] = set()
        self.bases = count(0, NODES_A_DOCUMENT)

    def _has_given_up(self) -> bool:
        return len(self.problems) >= MAX_PROBLEMS and not self.request.skip_broken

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
        self.entity_types |= document.entity_types
        for what, line, example in document.notices:
            self.notices.add(what, f"{document.path}:{line}: {example}")
        return True

    def _documents(self, path: Path) -> Iterator[tuple[Document, int]]:
        """The file's sound, annotated documents, each with its length in characters."""
        passage = None
        try:
            for passage, parse in self.format.documents(path):
                if self._has_given_up():
                    return
                try:
                    document = parse(next(self.bases))
                    if self._accepts(document):
                        yield document, passage.characters
                except Broken as broken:
                    self.problems.append(f"{path}:{broken.line}: {broken}.")
        except InputError as error:
            rest = (
                ""
                if passage is None
                else f" Nothing after line {passage.first_line + passage.lines - 1} was read."
            )
            self.problems.append(f"{error}{rest}")
        else:
            if passage is None:
                self.notices.add(UNANNOTATED, f"{path}:1")

    def _finish(self) -> None:
        if self.problems and not (self.request.skip_broken and self.places):
            raise InputError(self.problems)
        if not self.places:
            raise InputError(
                f"{self.notices.examples[UNANNOTATED][0]}: unannotated: no document has any coreference. "
                f"It belongs {self.format.where_coreference_goes}."
            )
        self.request.skipped.extend(self.problems)
        self.notices.log()

    def batches(self, paths: Sequence[Path]) -> Iterator[_Batch]:
        batch = _Batch(first_ordinal=1)
        for path in tracked(paths, "Reading", len(paths)):
            for document, characters in self._documents(path):
                # After a problem the load will fail, and reading goes on only to find the others.
                if self.request.skip_broken or not self.problems:
                    batch.add(document, characters)
                if batch.is_full():
                    yield batch
                    batch = _Batch(batch.first_ordinal + batch.spans)
        self._finish()
        if batch.documents:
            yield batch


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Parsing makes millions of objects and no cycles, so the garbage collector would only walk them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _placeholder(types: set[str], known: Mapping[str, str | None]) -> str | None:
    """The one entity type that there is, unless its meaning is known."""
    return next((name for name in types if len(types) == 1 and name.lower() not in known), None)


def _explain_animacy(types: set[str], known: Mapping[str, str | None]) -> None:
    by_pronouns = "so animacy comes from each chain's pronouns where they tell, and is otherwise unknown"
    if not types:
        log.warning("There are no entity types, %s.", by_pronouns)
    elif placeholder := _placeholder(types, known):
        log.warning("The one entity type, %s, says nothing, %s.", quoted(placeholder), by_pronouns)
    elif len(types) > 1 and "human" not in (known.get(name.lower()) for name in types):
        listed = ", ".join(map(quoted, sorted(types)[:EXAMPLES_SHOWN]))
        log.warning("No entity type is person or PER (they include %s), so no typed chain is human.", listed)


def load_corpus(corpus_format: Format, store: Store, paths: Sequence[Path], request: Request) -> list[str]:
    for reason in request.keep:
        check_choice("exclusion", reason, store.column("SELECT reason FROM exclusion_reasons ORDER BY 1"))
    reading, known_types = _Reading(corpus_format, request), dict(store.rows("SELECT * FROM entity_types"))
    placeholders = set()
    with loading(store, request.source(), replace=request.replace) as load:
        load.bound_memory()
        # DuckDB takes one batch while the next is parsed. Only the worker uses the connection meanwhile.
        with _collector_paused(), ThreadPoolExecutor(max_workers=1) as worker:
            storing = None
            for batch in reading.batches(paths):
                tables = batch.tables(corpus_format.syntax_table)
                placeholders.add(placeholder := _placeholder(reading.entity_types, known_types))
                settings = {"placeholder": placeholder, "keeps_zeros": "zero" in request.keep}
                traits = with_values(sql_text(corpus_format.traits), settings)
                if storing:
                    storing.result()
                storing = worker.submit(_store, tables, load, traits, request.keep)
            if storing:
                storing.result()
        for mistaken in placeholders - {None, _placeholder(reading.entity_types, known_types)}:
            named = {"source": request.name, "placeholder": mistaken}
            store.execute(sql_text("readers/coreference/settle_placeholder"), named)
    if corpus_format.has_entity_types:
        _explain_animacy(reading.entity_types, known_types)
    return [request.name]
