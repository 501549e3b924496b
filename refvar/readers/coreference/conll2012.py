"""CoNLL-2012, the format of OntoNotes: one word a line, with its tag, parse, named entity and coreference."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from refvar.readers.coreference.annotated import (
    MAX_NESTING,
    Broken,
    Document,
    Passage,
    Placement,
    Span,
    quoted,
)
from refvar.readers.coreference.corpus import NODES_A_DOCUMENT, OPTIONS, Format, Parser, load_corpus
from refvar.readers.coreference.entity_brackets import Brackets
from refvar.readers.coreference.penn import is_penn_tagged, spaced
from refvar.readers.request import Reader
from refvar.tabular.text import lines_of

# Words and phrases share one table. A phrase has no form, and a word's `tag` is its part of speech.
TREE = pa.schema(
    {
        **dict.fromkeys(("node", "parent", "depth", "first_node", "last_node"), pa.int64()),
        **dict.fromkeys(("tag", "form", "named_entity", "lemma"), pa.string()),
    }
)
ONTONOTES_GENRES = ("bc", "bn", "mz", "nw", "pt", "tc", "wb")
_NUMBER, _WORD, _TAG, _PARSE, _LEMMA, _SPEAKER, _NAMED_ENTITY = 2, 3, 4, 5, 6, 9, 10
_UNKNOWN_TAGS = (
    "documents with an unknown tag set (only English Penn tags are known), so that form, role and animacy "
    "are unknown and mentions are excluded as no_syntax"
)
_NOTHING = ("-", "_", "*")
_BEGIN = re.compile(r"#\s*begin document\b\s*(?:\((.*)\)|([^;]*));?\s*(?:part\s+(\S+))?")
_END = re.compile(r"#\s*end document\b")
_PARSE_BIT = re.compile(r"((?:\([^()*]+)*)\*(\)*)")
_COREFERENCE = re.compile(r"(\(?)([^()|]+)(\)?)\|?")


def _column(rows: list[list[str]], place: int) -> list[str]:
    """A column that the file leaves out is empty. The last is always coreference."""
    return [row[place] for row in rows] if place < len(rows[0]) - 1 else ["-"] * len(rows)


def _fields(line: str) -> list[str]:
    fields = line.split()
    # LitBank leaves the last column empty where there is no mention.
    if line.endswith("\t") and fields[-1] in ("_", "*"):
        fields.append("-")
    return fields


def _check_rows(rows: list[list[str]], first_line: int) -> None:
    for offset, row in enumerate(rows):
        line = first_line + offset
        if len(row) < 5:
            raise Broken(line, "too few columns. Give at least document, part, number, word and coreference")
        if len(row) != len(rows[0]):
            raise Broken(
                line,
                f"this line has {len(row)} columns and the sentence's first has {len(rows[0])}. "
                "Write - for an empty column, and end each sentence with a blank line",
            )
        number = row[_NUMBER]
        if not number.isdecimal() or len(number) > 9 or int(number) != int(rows[0][_NUMBER]) + offset:
            raise Broken(
                line,
                f"the word number {quoted(number)} is out of sequence. "
                "Number words in the third column, and end each sentence with a blank line",
            )
        if row[_WORD] == "[WORD]":
            raise Broken(line, "the words are masked, as in a _skel file. Load the _conll files made from it")


def _named_entities(bits: list[str], first_line: int) -> list[str | None]:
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


class _DocumentParser:
    def __init__(self, base: int) -> None:
        self.base = base
        self.brackets = Brackets()
        self.next_phrase = base + NODES_A_DOCUMENT // 2
        self.tags: list[str] = []
        self.texts: list[str] = []
        self.speakers: list[str | None] = []
        self.tree: list[tuple[Any, ...]] = []
        # For each word: its sentence, its number, its start and its end.
        self.places: list[tuple[int, int, int, int]] = []

    def sentence(self, rows: list[list[str]], first_line: int) -> None:
        _check_rows(rows, first_line)
        first = len(self.places)
        forms, tags = _column(rows, _WORD), _column(rows, _TAG)
        nodes = range(self.base + first, self.base + first + len(rows))
        parents, depths = self._phrases(_column(rows, _PARSE), nodes, first_line)
        names = _named_entities(_column(rows, _NAMED_ENTITY), first_line)
        lemmas = [None if lemma in _NOTHING else lemma for lemma in _column(rows, _LEMMA)]
        self.tree += zip(nodes, parents, depths, nodes, nodes, tags, forms, names, lemmas, strict=True)
        speaker = _column(rows[:1], _SPEAKER)[0]
        self.speakers.append(None if speaker in _NOTHING else speaker)
        self.tags += tags
        text, starts, ends = spaced(forms, tags)
        self.places += zip(repeat(len(self.texts)), range(1, len(rows) + 1), starts, ends)
        self.texts.append(text)
        for offset, row in enumerate(rows):
            if row[-1] not in _NOTHING:
                self._coreference(row[-1], first + offset, first_line + offset)

    def _phrases(self, bits: list[str], nodes: range, first_line: int) -> tuple[list[int | None], list[int]]:
        """Add the sentence's phrases to the tree, and return each word's parent and depth."""
        if all(bit in _NOTHING for bit in bits):
            return [None] * len(bits), [0] * len(bits)
        parents: list[int | None] = []
        depths: list[int] = []
        opened: list[tuple[int, str, int]] = []
        for line, (bit, node) in enumerate(zip(bits, nodes, strict=True), first_line):
            found = _PARSE_BIT.fullmatch(bit)
            if not found:
                raise Broken(line, f"cannot read the parse {quoted(bit)}. Write it like `(S(NP*)`")
            for label in found[1].split("(")[1:]:
                opened.append((self.next_phrase, label, node))
                self.next_phrase += 1
            if len(opened) > MAX_NESTING:
                raise Broken(line, f"the parse is over {MAX_NESTING} phrases deep. Look for missing `)`")
            parents.append(opened[-1][0] if opened else None)
            depths.append(len(opened))
            for _ in found[2]:
                if not opened:
                    raise Broken(line, "a phrase closes, but none is open. Balance the parse's brackets")
                phrase, label, first = opened.pop()
                parent = opened[-1][0] if opened else None
                self.tree.append((phrase, parent, len(opened), first, node, label, None, None, None))
        if opened:
            raise Broken(first_line, "a phrase in this sentence never closes. Balance the parse's brackets")
        return parents, depths

    def _coreference(self, value: str, node: int, line: int) -> None:
        position = 0
        while position < len(value):
            found = _COREFERENCE.match(value, position)
            if not found or not (found[1] or found[3]):
                raise Broken(
                    line,
                    f"cannot read the coreference {quoted(value)}. "
                    "The last column takes `(1`, `1)` or `(1)`, joined by `|`, or else `-`",
                )
            if found[1]:
                self.brackets.open(Span(found[2], line, []), node)
            if found[3]:
                self.brackets.close(found[2], node, line)
            position = found.end()

    def document(self, path: Path, line: int, name: str) -> Document:
        sentences, words, starts, ends = np.array(self.places, np.int64).reshape(-1, 4).T
        placement = Placement(self.texts, sentences, words, starts, ends, empty_nodes={})
        tree = {column: [row[place] for row in self.tree] for place, column in enumerate(TREE.names)}
        is_known = is_penn_tagged(self.tags)
        if not is_known:
            tree["tag"] = tree["named_entity"] = [None] * len(self.tree)
        document = Document(path, line, name, self.base, placement, pa.table(tree, TREE))
        document.spans, document.speakers = self.brackets.spans(), self.speakers
        if not is_known:
            examples = ", ".join(quoted(tag) for tag in list(dict.fromkeys(self.tags))[:3])
            document.notices.append((_UNKNOWN_TAGS, line, f"tags {examples}"))
        return document


def _parse(path: Path, passage: Passage, base: int) -> Document:
    passage.check_length("Split it into parts, each with its own `#begin document`")
    first_line, lines = passage.first_line, passage.text().removesuffix("\n").split("\n")
    begin = _BEGIN.match(lines[0])
    if not begin:
        raise Broken(
            first_line, "this line is in no document. Put `#begin document (NAME); part 000` before it"
        )
    if not _END.match(lines[-1]):
        raise Broken(first_line, "the document has no `#end document`. Add it, if the file is not cut short")
    parser = _DocumentParser(base)
    rows: list[list[str]] = []
    for number, line in enumerate([*lines[1:-1], ""], first_line + 1):
        if not line.strip():
            if rows:
                parser.sentence(rows, number - len(rows))
                rows = []
        elif rows or line[0] != "#":
            rows.append(_fields(line))
    name, part = (begin[1] or begin[2] or "").strip() or path.name, begin[3]
    document = parser.document(path, first_line, f"{name}/part{part}" if part else name)
    document.metadata = {"name": name} | ({"part": part} if part else {})
    genre, slash, _ = name.partition("/")
    document.genre = genre if slash and genre in ONTONOTES_GENRES else None
    return document


def _passages(path: Path) -> Iterator[Passage]:
    current = None
    for number, line in enumerate(lines_of(path), 1):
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


def _documents(path: Path) -> Iterator[tuple[Passage, Parser]]:
    for passage in _passages(path):
        yield passage, partial(_parse, path, passage)


FORMAT = Format(
    documents=_documents,
    syntax_table="staged_tree",
    traits="readers/coreference/constituent_traits",
    where_coreference_goes="in the last column, as `(1)`",
)
READER = Reader(partial(load_corpus, FORMAT), ("conll",), OPTIONS, "(?i)# ?begin document")
