"""CoNLL-2012, the format of OntoNotes, and its slimmer relatives: one word a line, with coreference last."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from refvar.files.text import lines_of
from refvar.readers.corpus.conll_columns import (
    NOTHING,
    ONTONOTES,
    UNIVERSAL,
    Layout,
    Rows,
    layout_and_sentences,
)
from refvar.readers.corpus.conllu_tokens import COLUMNS, Tokens
from refvar.readers.corpus.document import (
    CONSTITUENTS,
    MAX_NESTING,
    UNSTATED,
    Broken,
    Document,
    Passage,
    Span,
    Tree,
    Words,
    quoted,
)
from refvar.readers.corpus.english import take_penn_tags
from refvar.readers.corpus.entity_brackets import Brackets
from refvar.readers.corpus.loading import NODES_A_DOCUMENT, OPTIONS, Format, Parser, load_corpus
from refvar.readers.corpus.penn import is_penn_tagged, ontonotes_genre
from refvar.readers.request import Reader, Request

# Words and phrases share one table. A phrase has no form, and a word's `tag` is its part of speech.
TREE = pa.schema(
    {
        **dict.fromkeys(("node", "parent", "depth", "first_node", "last_node"), pa.int64()),
        **dict.fromkeys(("tag", "form", "named_entity", "lemma"), pa.string()),
    }
)
_PARSE_BIT = re.compile(r"((?:\([^()*]+)*)\*(\)*)")

_TAG, _PARSE, _LEMMA, _SPEAKER, _NAMED_ENTITY = 4, 5, 6, 9, 10
_UNKNOWN_TAGS = (
    "documents with an unknown tag set (only English Penn tags are known), so that their tags are not used"
)
_BEGIN = re.compile(r"#\s*begin document\b\s*(?:\((.*)\)|([^;]*));?\s*(?:part\s+(\S+))?", re.IGNORECASE)
_END = re.compile(r"#\s*end document\b", re.IGNORECASE)
_COREFERENCE = re.compile(r"(\(?)([^()|]+)(\)?)\|?")
# As GUM writes a chain: person-3, or person-3-Lord_Byron.
_TYPED_CHAIN = re.compile(r"([a-z]+)-([0-9]+)(?:-.*)?")


def named_entities(bits: list[str], first_line: int) -> list[str | None]:
    """The innermost named entity that each word is in."""
    found: list[str | None] = []
    opened: list[str] = []
    for line, bit in enumerate(bits, first_line):
        opened += [name.strip("*)") for name in bit.split("(")[1:]]
        found.append(opened[-1] if opened else None)
        closed = bit.count(")")
        if closed > len(opened):
            raise Broken(line, "a named entity closes, but none is open. Add its `(`")
        del opened[len(opened) - closed :]
    if opened:
        raise Broken(first_line, "a named entity in this sentence never closes. Add its `)`")
    return found


class Constituents:
    """The trees of one document."""

    def __init__(self, base: int) -> None:
        self._next_word, self._next_phrase = base, base + NODES_A_DOCUMENT // 2
        self._phrases: list[tuple[Any, ...]] = []
        # Each word's first five columns of TREE.
        self._words: list[tuple[Any, ...]] = []

    def has_phrases(self) -> bool:
        return bool(self._phrases)

    def add_sentence(self, bits: list[str], first_line: int) -> None:
        is_parsed = not all(bit in NOTHING for bit in bits)
        opened: list[tuple[int, str, int]] = []
        for line, bit in enumerate(bits, first_line):
            node, self._next_word = self._next_word, self._next_word + 1
            found = _PARSE_BIT.fullmatch(bit if is_parsed else "*")
            if not found:
                raise Broken(line, f"cannot read the parse {quoted(bit)}. Write it like `(S(NP*)`")
            for label in found[1].split("(")[1:]:
                opened.append((self._next_phrase, label, node))
                self._next_phrase += 1
            if len(opened) > MAX_NESTING:
                raise Broken(line, f"the parse is over {MAX_NESTING} phrases deep. Look for missing `)`")
            self._words.append((node, opened[-1][0] if opened else None, len(opened), node, node))
            for _ in found[2]:
                if not opened:
                    raise Broken(line, "a phrase closes, but none is open. Balance the parse's brackets")
                phrase, label, first = opened.pop()
                parent = opened[-1][0] if opened else None
                self._phrases.append((phrase, parent, len(opened), first, node, label, None, None, None))
        if opened:
            raise Broken(first_line, "a phrase in this sentence never closes. Balance the parse's brackets")

    def staged(
        self, tags: list[str], forms: list[str], names: list[str | None], lemmas: list[str | None]
    ) -> pa.Table:
        words = zip(self._words, tags, forms, names, lemmas, strict=True)
        rows = [*((*place, *own) for place, *own in words), *self._phrases]
        return pa.table(
            {column: [row[place] for row in rows] for place, column in enumerate(TREE.names)}, TREE
        )


@dataclass(frozen=True)
class _Source:
    path: Path
    line: int
    name: str
    base: int
    # Each with its first line.
    sentences: list[tuple[int, Rows]]

    def cells(self, place: int) -> list[str]:
        return [cell for _, rows in self.sentences for cell in _column(rows, place)]

    def coreference_cells(self) -> Iterator[tuple[int, str]]:
        return ((line, row[-1]) for first, rows in self.sentences for line, row in enumerate(rows, first))


def _column(rows: Rows, place: int) -> list[str]:
    """A column that the file leaves out is empty. The last is always coreference."""
    return [row[place] for row in rows] if place < len(rows[0]) - 1 else ["-"] * len(rows)


def _spans(cells: Iterable[tuple[int | None, tuple[int, str]]]) -> list[Span]:
    """From each row's node, line and last column."""
    brackets = Brackets()
    for node, (line, value) in cells:
        position = 0
        while value not in NOTHING and position < len(value):
            found = _COREFERENCE.match(value, position)
            if not found or not (found[1] or found[3]):
                raise Broken(
                    line,
                    f"cannot read the coreference {quoted(value)}. "
                    "The last column takes `(1`, `1)` or `(1)`, joined by `|`, or else `-`",
                )
            if node is None:
                raise Broken(line, "coreference is on a multiword token. Move it to the token's words")
            if found[1]:
                brackets.open(Span(found[2], line, []), node)
            if found[3]:
                brackets.close(found[2], node, line)
            position = found.end()
    return brackets.spans()


def _take_types_from_ids(spans: list[Span]) -> None:
    typed = [found for span in spans if (found := _TYPED_CHAIN.fullmatch(span.entity))]
    if len(typed) == len(spans):
        # Where each type is numbered by itself, the number alone would merge chains.
        is_unique = len({found[2] for found in typed}) == len({found.groups() for found in typed})
        for span, found in zip(spans, typed, strict=True):
            span.entity_type, span.entity = found[1], found[2] if is_unique else f"{found[1]}-{found[2]}"


def _with_dependencies(source: _Source) -> Document:
    lines: list[str] = []
    for first_line, rows in source.sentences:
        lines += [""] * (first_line - source.line - len(lines))
        lines += ("\t".join([*row[:-1], UNSTATED][:COLUMNS]) for row in rows)
    tokens = Tokens("\n".join(lines), source.line)
    document = Document(
        source.path, source.line, source.name, source.base, tokens.placement(), tokens.syntax(source.base)
    )
    nodes = tokens.nodes_by_line()
    document.spans = _spans((nodes.get(cell[0]), cell) for cell in source.coreference_cells())
    return document


def _of_words(source: _Source, words: Words, tree: Tree | None = None) -> Document:
    document = words.document(source.path, source.line, source.name, source.base, tree)
    document.has_sentence_breaks = len(source.sentences) > 1
    document.spans = _spans(enumerate(source.coreference_cells()))
    return document


def _in_full_columns(source: _Source, has_parser: bool) -> Document:
    words, constituents, names = Words(), Constituents(source.base), list[str | None]()
    for first_line, rows in source.sentences:
        words.add_sentence(_column(rows, ONTONOTES.word), _column(rows, _TAG))
        constituents.add_sentence(_column(rows, _PARSE), first_line)
        names += named_entities(_column(rows, _NAMED_ENTITY), first_line)
    tags = source.cells(_TAG)
    lemmas = [None if lemma in NOTHING else lemma for lemma in source.cells(_LEMMA)]
    is_penn = is_penn_tagged(tags)
    if is_penn and (constituents.has_phrases() or not has_parser):
        syntax = constituents.staged(tags, source.cells(ONTONOTES.word), names, lemmas)
        document = Document(
            source.path, source.line, source.name, source.base, words.placement(), syntax, CONSTITUENTS
        )
        document.spans = _spans(enumerate(source.coreference_cells()))
    else:
        tree = Tree.blank(len(tags))
        tree.lemma = [lemma or UNSTATED for lemma in lemmas]
        if is_penn:
            take_penn_tags(tree, tags, words.forms)
        document = _of_words(source, words, tree)
        if not is_penn and (unknown := [tag for tag in dict.fromkeys(tags) if tag not in NOTHING]):
            document.notices.append(
                (_UNKNOWN_TAGS, source.line, f"tags {', '.join(map(quoted, unknown[:3]))}")
            )
        for span in document.spans if has_parser else ():
            covering = set(names[span.parts[0][0] : span.parts[-1][1] + 1])
            span.entity_type = covering.pop() if len(covering) == 1 else None
    speakers = (_column(rows[:1], _SPEAKER)[0] for _, rows in source.sentences)
    document.speakers = [None if speaker in NOTHING else speaker for speaker in speakers]
    return document


def _document(source: _Source, layout: Layout, has_parser: bool) -> Document:
    if layout == ONTONOTES:
        return _in_full_columns(source, has_parser)
    if layout == UNIVERSAL:
        document = _with_dependencies(source)
    else:
        words = Words()
        for _, rows in source.sentences:
            words.add_sentence(_column(rows, layout.word))
        document = _of_words(source, words)
    _take_types_from_ids(document.spans)
    return document


def _parse(path: Path, passage: Passage, has_parser: bool, base: int) -> Document:
    passage.check_length("Split it into parts, each with its own `#begin document`")
    first_line, lines = passage.first_line, passage.text().removesuffix("\n").split("\n")
    begin = _BEGIN.match(lines[0])
    if not begin:
        raise Broken(
            first_line, "this line is in no document. Put `#begin document (NAME); part 000` before it"
        )
    if not _END.match(lines[-1]):
        raise Broken(first_line, "the document has no `#end document`. Add it, if the file is not cut short")
    name, part = (begin[1] or begin[2] or "").strip() or path.name, begin[3]
    layout, sentences = layout_and_sentences(lines[1:-1], first_line + 1)
    rows = [(sentence.first_line, sentence.rows(layout)) for sentence in sentences]
    document = _document(
        _Source(path, first_line, f"{name}/part{part}" if part else name, base, rows), layout, has_parser
    )
    document.metadata = {"name": name} | ({"part": part} if part else {})
    document.genre = ontonotes_genre(name)
    return document


def _passages(path: Path, encoding: str | None) -> Iterator[Passage]:
    current = None
    for number, line in enumerate(lines_of(path, encoding), 1):
        is_comment = line[0] == "#"
        if is_comment and _BEGIN.match(line):
            if current:
                yield current
            current = Passage(number)
        elif current is None:
            if is_comment or line.isspace():
                continue
            current = Passage(number)
        current.add(line)
        if is_comment and _END.match(line):
            yield current
            current = None
    if current:
        yield current


def _documents(path: Path, request: Request) -> Iterator[tuple[Passage, Parser]]:
    for passage in _passages(path, request.encoding):
        yield passage, partial(_parse, path, passage, bool(request.parse))


FORMAT = Format(_documents, "in the last column, as `(1)`")
READER = Reader(partial(load_corpus, FORMAT), ("conll",), OPTIONS, r"(?i)^#\s*begin document\b")
