"""Which column holds what, in the files that open with `#begin document`. The last is always coreference."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from refvar.readers.corpus.conllu_tokens import COLUMNS, HEAD, UPOS
from refvar.readers.corpus.document import UNIVERSAL_TAGS, UNSTATED, Broken, quoted
from refvar.readers.corpus.penn import is_penn_tagged

NOTHING = ("-", "_", "*", "")
LINES_INSPECTED = 200
# Fewer words than this may all be numbers, or all the same.
WORDS_TO_DOUBT = 5
# A word may start with `#`, and then its line is told from a comment by its last column.
_WORD_LINE = re.compile(r"#\S*\s+(?:\S+\s+){0,20}(?:[-_*]|\(\S*\d\S*|\S*\d\)|(?<=\t))\s*")
# CoNLL-U's multiword tokens and empty nodes.
_NO_WORD_NUMBER = re.compile(r"[0-9]+[-.][0-9]+")

Rows = list[list[str]]


@dataclass(frozen=True)
class Layout:
    columns: str
    word: int
    # The column that counts the words, if it is to be checked here.
    number: int | None


ONTONOTES = Layout("document, part, number, word", word=3, number=2)
UNIVERSAL = Layout("CoNLL-U's columns", word=1, number=None)
NUMBER_FIRST = Layout("number, word", word=1, number=0)
DOCUMENT_FIRST = Layout("document, number, word", word=2, number=1)
WORD_FIRST = Layout("word", word=0, number=None)


@dataclass
class Sentence:
    first_line: int
    lines: list[str]

    def cells(self, layout: Layout) -> Rows:
        # OntoNotes aligns its columns with any white space. Elsewhere a word between tabs may hold a space.
        return [
            [cell.strip() for cell in line.split("\t")]
            if "\t" in line and layout != ONTONOTES
            else line.split()
            for line in self.lines
        ]

    def rows(self, layout: Layout) -> Rows:
        rows = self.cells(layout)
        width = max(layout.word + 2, *map(len, rows))
        for line, row in zip(self.lines, rows, strict=True):
            # LitBank leaves the last column empty where there is no mention, and editors trim such lines.
            may_lack_last = row[-1] in ("_", "*") or len(row) == layout.word + 1
            if "\t" in line and may_lack_last and (len(row) == width - 1 or line.endswith("\t")):
                row.append("-")
        self._check(rows, layout)
        return rows

    def _check(self, rows: Rows, layout: Layout) -> None:
        for offset, row in enumerate(rows):
            line = self.first_line + offset
            if len(row) < layout.word + 2:
                raise Broken(line, f"too few columns. Give at least {layout.columns} and coreference")
            if len(row) != len(rows[0]):
                raise Broken(
                    line,
                    f"this line has {len(row)} columns and the sentence's first has {len(rows[0])}. "
                    "Write - for an empty column, and end each sentence with a blank line",
                )
            place = layout.number
            if place is not None and not (
                _is_number(row[place]) and int(row[place]) == int(rows[0][place]) + offset
            ):
                raise Broken(
                    line,
                    f"the word number {quoted(row[place])} is out of sequence. "
                    f"Number words in column {place + 1}, and end each sentence with a blank line",
                )
            if row[layout.word] == "[WORD]":
                raise Broken(
                    line, "the words are masked, as in a _skel file. Load the _conll files made from it"
                )
            if not row[layout.word]:
                raise Broken(line, f"the word, in column {layout.word + 1}, is empty")


def _sentences(lines: Sequence[str], first_line: int, is_word: Callable[[str], bool]) -> Iterator[Sentence]:
    """`is_word` judges the lines that start with `#` before a sentence's first word."""
    current: list[str] = []
    for number, line in enumerate([*lines, ""], first_line):
        if not line.strip():
            if current:
                yield Sentence(number - len(current), current)
                current = []
        elif current or line[0] != "#" or is_word(line):
            current.append(line)


def _is_number(cell: str) -> bool:
    return cell.isdecimal() and len(cell) < 10


def _mostly(truths: Sequence[bool]) -> bool:
    """A few faults must not change the layout, so that the checks can name them."""
    return 2 * sum(truths) > len(truths)


def _nearly_all(truths: Sequence[bool]) -> bool:
    return bool(truths) and 10 * sum(truths) >= 9 * len(truths)


def _counts_words(opening: list[Rows], place: int) -> bool:
    cells = [[row[place] if place < len(row) - 1 else "" for row in rows] for rows in opening]
    steps = [
        _is_number(before) and _is_number(after) and int(after) == int(before) + 1
        for sentence in cells
        for before, after in pairwise(sentence)
    ]
    return 2 * sum(steps) >= len(steps) if steps else _mostly([_is_number(sentence[0]) for sentence in cells])


def _is_universal(rows: Rows) -> bool:
    return _mostly(
        [
            len(row) >= COLUMNS
            and row[UPOS] in (*UNIVERSAL_TAGS, UNSTATED)
            and (_is_number(row[HEAD]) or row[HEAD] == UNSTATED)
            for row in rows
        ]
    )


def _opening(sentences: Sequence[Sentence]) -> Iterator[Sentence]:
    room = LINES_INSPECTED
    for sentence in sentences:
        if room > 0:
            yield Sentence(sentence.first_line, sentence.lines[:room])
        room -= len(sentence.lines)


def _usual_layout(sentences: Sequence[Sentence]) -> Layout:
    """Told from which column counts upward, and whether the first changes within a sentence."""
    opening: list[Rows] = []
    for sentence in sentences:
        # A last cell is added where the coreference column is empty.
        rows = [line.split() + [""] * line.endswith("\t") for line in sentence.lines]
        opening.append([row for row in rows if not _NO_WORD_NUMBER.fullmatch(row[0])] or rows)
    rows = [row for sentence in opening for row in sentence]
    changes = [before[0] != after[0] for sentence in opening for before, after in pairwise(sentence)]
    # A document's name stays the same, slips aside.
    if 10 * sum(changes) > len(changes) and not _mostly([any(map(str.isdecimal, row[0])) for row in rows]):
        return WORD_FIRST
    if _counts_words(opening, 2) and _mostly([len(row) > 3 for row in rows]):
        return ONTONOTES
    if _counts_words(opening, 1):
        return DOCUMENT_FIRST
    if _counts_words(opening, 0):
        return UNIVERSAL if _is_universal(rows) else NUMBER_FIRST
    return WORD_FIRST if _mostly([len(row) <= 3 for row in rows]) else ONTONOTES


def _holds_ids(column: list[list[str]]) -> bool:
    """Whether a column, given by sentence, has digits throughout or stays the same, as words do not."""
    cells = [cell for sentence in column for cell in sentence]
    neighbours = [pair for sentence in column for pair in pairwise(sentence)] or list(pairwise(cells))
    return _nearly_all([any(map(str.isdecimal, cell)) for cell in cells]) or _nearly_all(
        [before == after for before, after in neighbours]
    )


def _holds_tags(cells: list[str]) -> bool:
    return is_penn_tagged(cells) or _nearly_all([cell in UNIVERSAL_TAGS for cell in cells])


def _past_ids(layout: Layout, sentences: Sequence[Sentence]) -> Layout:
    """Where ids stand in the words' usual place, the words are in the one later column that can hold them."""
    opening = [sentence.cells(layout) for sentence in sentences]
    width = max((len(row) for rows in opening for row in rows), default=0)
    columns = [[[row[at] for row in rows if at < len(row)] for rows in opening] for at in range(width - 1)]
    cells = [[cell for sentence in column for cell in sentence] for column in columns]
    usual = layout.word
    if layout == UNIVERSAL or usual >= len(columns):
        return layout
    # Redacted words are all alike.
    if set(cells[usual]) <= {*NOTHING, "[WORD]"} or not _holds_ids(columns[usual]):
        return layout
    later = range(usual + 1, len(columns))
    found = [at for at in later if not _holds_ids(columns[at]) and not _holds_tags(cells[at])]
    if layout == ONTONOTES and (not found or _holds_tags(cells[usual + 1])):
        return layout
    if len(found) == 1:
        return Layout(f"{found[0]} ids, word", found[0], layout.number)
    if not found and len(cells[usual]) < WORDS_TO_DOUBT:
        return layout
    others = f"columns {' and '.join(str(at + 1) for at in found)} could each" if found else "no other can"
    raise Broken(
        sentences[0].first_line,
        f"column {usual + 1} holds ids such as {quoted(cells[usual][0])}, and {others} hold the words. "
        "Give only the word and coreference, or use CoNLL-2012's columns",
    )


def layout_and_sentences(lines: Sequence[str], first_line: int) -> tuple[Layout, list[Sentence]]:
    sentences = list(_sentences(lines, first_line, lambda _: False))
    opening = list(_opening(sentences))
    layout = _past_ids(_usual_layout(opening), opening)
    if layout != WORD_FIRST:
        return layout, sentences
    model = opening[0].lines[0]

    def is_word(line: str) -> bool:
        has_its_shape = "\t" in line or ("\t" not in model and len(line.split()) == len(model.split()))
        return has_its_shape and bool(_WORD_LINE.fullmatch(line))

    return layout, list(_sentences(lines, first_line, is_word))
