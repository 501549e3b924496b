"""Takes parsed documents to the database in batches, and gathers what went wrong on the way."""

import gc
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa

from refvar.db.connection import Store, plain_errors, with_values
from refvar.db.forms import Labels
from refvar.db.loading import SourceLoad, loading
from refvar.db.memory import registered_briefly
from refvar.db.notices import AUTOMATIC_ANNOTATION
from refvar.errors import InputError, check_choice
from refvar.progress import tracked
from refvar.readers.corpus.document import DEPENDENCIES, Broken, Document, Passage, Rules, quoted
from refvar.readers.corpus.notices import Notices, explain_animacy, placeholder_among
from refvar.readers.corpus.parsing import SyntaxSupply
from refvar.readers.corpus.staging import (
    as_extra,
    part_table,
    settle_statements,
    span_annotation,
    span_table,
    statement_table,
)
from refvar.readers.request import Request
from refvar.resources import sql_text

OPTIONS = ("keep", "skip_broken", "parse")
BATCH_NODES = 200_000
# Parsing is slow enough to hide the storing of smaller batches, which take less memory.
PARSED_BATCH_NODES = 20_000
BATCH_DOCUMENTS = 5_000
BATCH_CHARACTERS = 20_000_000
BATCH_COVERED_WORDS = 500_000
MAX_PROBLEMS = 100
UNANNOTATED = "unannotated documents (no coreference), left out"
ANNOTATED_OTHERWISE = "documents left out"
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
    documents: Callable[[Path, Request], Iterator[tuple[Passage, Parser]]]
    where_coreference_goes: str
    # Whether only each text's topic is annotated. Then it has no known competitors, and one type may be all there is.
    has_topics_only: bool = False


def _metadata(document: Document) -> dict[str, str]:
    return document.metadata | (
        {AUTOMATIC_ANNOTATION: "; ".join(document.automatic)} if document.automatic else {}
    )


@dataclass
class _Batch:
    first_ordinal: int
    rules: Rules
    documents: list[Document] = field(default_factory=list)
    spans: int = 0
    nodes: int = 0
    characters: int = 0
    covered_words: int = 0

    def add(self, document: Document) -> None:
        self.documents.append(document)
        self.spans += len(document.spans)
        self.nodes += len(document.syntax)
        self.characters += document.characters
        self.covered_words += document.covered_words

    def is_full(self, most_nodes: int) -> bool:
        return (
            len(self.documents) >= BATCH_DOCUMENTS
            or self.nodes >= most_nodes
            or self.characters >= BATCH_CHARACTERS
            or self.covered_words >= BATCH_COVERED_WORDS
        )

    def tables(self) -> dict[str, Any]:
        """Empties the batch, so that its many small objects are gone before the next is parsed."""
        documents, self.documents = self.documents, []
        written = [document for document in documents if document.has_text]
        sentences = {
            "document": [d.name for d in written for _ in d.paragraphs],
            "paragraph": [paragraph for d in written for paragraph in d.paragraphs],
            "sentence": [number for d in written for number in range(1, len(d.paragraphs) + 1)],
            "text": [text for d in written for text in d.placement.texts],
        }
        return {
            "document_records": [
                {"document": d.name, "genre": d.genre, "title": d.title, "metadata": _metadata(d)}
                for d in documents
            ],
            "sentence_records": pa.table(sentences),
            "annotation": span_annotation(documents),
            "staged_spans": span_table(documents, self.first_ordinal),
            "staged_parts": part_table(documents, self.first_ordinal),
            "staged_statements": statement_table(documents, self.first_ordinal),
            self.rules.table: pa.concat_tables(d.syntax for d in documents).combine_chunks(),
        }


def _store(
    tables: dict[str, Any], load: SourceLoad, traits: str, keep: Sequence[str], has_topics_only: bool
) -> None:
    store = load.store
    for name in ("document_records", "sentence_records"):
        load.add(name, tables.pop(name))
    spans = tables["staged_spans"]
    annotation = tables.pop("annotation") | {"speaker": spans["speaker"].combine_chunks()}
    # Results pass through Arrow, since a temporary table would keep its space until the commit.
    with ExitStack() as registered, plain_errors():
        for name in list(tables):
            registered.enter_context(registered_briefly(store, name, tables.pop(name)))
        derived = store.connection.sql(traits).to_arrow_table().sort_by("ordinal")
        registered.enter_context(registered_briefly(store, "staged_traits", derived))
        query = with_values(sql_text("readers/corpus/corpus_mentions"), {"keep": list(keep)})
        mentions = store.connection.sql(query).to_arrow_table().sort_by("ordinal")
    # All three have one row per span, in order. Setting them side by side is faster than a join.
    for name in spans.drop_columns(list(ONLY_STAGED)).column_names:
        mentions = mentions.append_column(name, spans[name])
    annotation |= {
        name: derived[name].combine_chunks() for name in derived.column_names if name not in TRAITS
    }
    if has_topics_only:
        mentions = mentions.append_column("competing_referents", pa.nulls(len(mentions), pa.int32()))
    extra = as_extra(annotation)
    load.add_chains(mentions if extra is None else mentions.append_column("extra", extra))


class _Reading:
    def __init__(
        self, corpus_format: Format, request: Request, labels: Labels, known_types: dict[str, str | None]
    ) -> None:
        self.format, self.request, self.labels = corpus_format, request, labels
        self.problems: list[str] = []
        self.notices = Notices()
        self.syntax = SyntaxSupply(request.parse, self.notices, known_types)
        self.places: dict[str, str] = {}
        self.entity_types: set[str] = set()
        self.has_dependencies = False
        self.bases = count(0, NODES_A_DOCUMENT)

    def _has_given_up(self) -> bool:
        return len(self.problems) >= MAX_PROBLEMS and not self.request.skip_broken

    def _accepts(self, document: Document) -> bool:
        place = f"{document.path}:{document.line}"
        if not document.spans:
            if document.why_no_spans:
                self.notices.add(ANNOTATED_OTHERWISE, f"{place}: {document.why_no_spans}")
            else:
                self.notices.add(UNANNOTATED, place)
            return False
        if document.name in self.places:
            raise Broken(
                document.line,
                f"the document id {quoted(document.name)} is already used at {self.places[document.name]}. "
                "Give each document its own id, or load the files as separate sources",
            )
        document.settle_spans()
        settle_statements(document, self.labels)
        self.places[document.name] = place
        self.entity_types |= document.entity_types
        self.has_dependencies |= document.rules == DEPENDENCIES
        for what, line, example in document.notices:
            self.notices.add(what, f"{document.path}:{line}: {example}")
        return True

    def _documents(self, path: Path) -> Iterator[Document]:
        """The file's sound, annotated documents."""
        passage = None
        try:
            for passage, parse in self.format.documents(path, self.request):
                if self._has_given_up():
                    return
                try:
                    document = parse(next(self.bases))
                    document.characters = passage.characters
                    # After a problem the load will fail, and reading goes on only to find the others.
                    if self._accepts(document) and (self.request.skip_broken or not self.problems):
                        yield document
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
        if not self.places and self.notices.counts[ANNOTATED_OTHERWISE]:
            raise InputError(f"{example}." for example in self.notices.examples[ANNOTATED_OTHERWISE])
        if not self.places:
            raise InputError(
                f"{self.notices.examples[UNANNOTATED][0]}: unannotated: no document has any coreference. "
                f"It belongs {self.format.where_coreference_goes}."
            )
        self.request.skipped.extend(self.problems)
        self.notices.log()

    def batches(self, paths: Sequence[Path]) -> Iterator[_Batch]:
        batch = _Batch(first_ordinal=1, rules=DEPENDENCIES)
        most_nodes = PARSED_BATCH_NODES if self.request.parse else BATCH_NODES
        documents = (
            found for path in tracked(paths, "Reading", len(paths)) for found in self._documents(path)
        )
        for document in self.syntax.completed(documents):
            if batch.is_full(most_nodes) or document.rules != batch.rules:
                if batch.documents:
                    yield batch
                batch = _Batch(batch.first_ordinal + batch.spans, document.rules)
            batch.add(document)
        self._finish()
        if batch.documents:
            yield batch


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Reading makes millions of objects and, unlike spaCy, no cycles. The collector would only walk them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def load_corpus(corpus_format: Format, store: Store, paths: Sequence[Path], request: Request) -> list[str]:
    for reason in request.keep:
        check_choice("exclusion", reason, store.column("SELECT reason FROM exclusion_reasons ORDER BY 1"))
    known_types = dict(store.rows("SELECT * FROM entity_types"))
    placeholders, placeholder = set(), None
    with loading(store, request.source(), replace=request.replace, synonyms=request.labels) as load:
        reading = _Reading(corpus_format, request, load.labels, known_types)
        load.bound_memory()
        # DuckDB takes one batch while the next is parsed. Only the worker uses the connection meanwhile.
        with (
            nullcontext() if request.parse else _collector_paused(),
            ThreadPoolExecutor(max_workers=1) as worker,
        ):
            storing = None
            for batch in reading.batches(paths):
                tables = batch.tables()
                if not corpus_format.has_topics_only:
                    placeholders.add(placeholder := placeholder_among(reading.entity_types, known_types))
                settings = {"placeholder": placeholder, "keeps_zeros": "zero" in request.keep}
                traits = with_values(sql_text(batch.rules.traits), settings)
                if storing:
                    storing.result()
                storing = worker.submit(
                    _store, tables, load, traits, request.keep, corpus_format.has_topics_only
                )
            if storing:
                storing.result()
        for mistaken in placeholders - {None, placeholder}:
            named = {"source": request.name, "placeholder": mistaken}
            store.execute(sql_text("readers/corpus/settle_placeholder"), named)
    if reading.has_dependencies and not corpus_format.has_topics_only:
        explain_animacy(reading.entity_types, known_types)
    return [request.name]
