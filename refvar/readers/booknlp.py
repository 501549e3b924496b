"""BookNLP's output: a book's mentions in .entities, and its parsed words in the .tokens beside it."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from refvar.files.text import beside, lines_of, plain_stem
from refvar.readers.corpus import english
from refvar.readers.corpus.document import (
    NO_PARENT,
    UNSTATED,
    Broken,
    Document,
    Passage,
    Span,
    Statement,
    Tree,
    Words,
    check_word_count,
    quoted,
)
from refvar.readers.corpus.loading import OPTIONS, Format, Parser, load_corpus
from refvar.readers.litbank import FORMS
from refvar.readers.request import Reader, Request

_ENTITY_COLUMNS = ("COREF", "start_token", "end_token", "prop", "cat", "text")
_TOKEN_NUMBERS = (
    "paragraph_ID",
    "sentence_ID",
    "token_ID_within_document",
    "byte_onset",
    "byte_offset",
    "syntactic_head_ID",
)
_TOKEN_TEXTS = ("word", "lemma", "POS_tag", "fine_POS_tag", "dependency_relation")
_OTHER_OUTPUT = (".tokens", ".quotes", ".supersense", ".book", ".book.html", ".txt")
_NO_TOKENS = (
    "books with no .tokens file beside them, so that sentences, paragraphs and roles are unknown "
    "and no rule of syntax excludes a mention"
)


def _rows(lines: Iterator[str], columns: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    """The named columns. BookNLP quotes nothing, and a word may be a quotation mark."""
    filled = ((line, text.rstrip("\n").split("\t")) for line, text in enumerate(lines, 1) if text.strip())
    line, header = next(filled, (1, []))
    headings = [heading.strip().lower() for heading in header]
    if missing := [name for name in columns if name.lower() not in headings]:
        raise Broken(line, f"the header lacks {', '.join(missing)}. BookNLP separates its columns with tabs")
    places = [headings.index(name.lower()) for name in columns]
    for line, cells in filled:
        if len(cells) != len(header):
            raise Broken(line, f"this line has {len(cells)} columns and the header has {len(header)}")
        yield line, [cells[place] for place in places]


def _number(text: str, line: int) -> int:
    if not text.isdecimal() or len(text) > 9:
        raise Broken(line, f"{quoted(text)} stands where a number should")
    return int(text)


def _mentions(passage: Passage) -> list[tuple[Span, str]]:
    """Each with its words."""
    mentions = []
    for line, (chain, start, end, form, entity_type, text) in _rows(
        iter(passage.text().split("\n")), _ENTITY_COLUMNS
    ):
        first, last = _number(start, line), _number(end, line)
        check_word_count(last, line)
        if len(text.split()) != last - first + 1 or last < first:
            raise Broken(line, f"{quoted(text)} is not tokens {first} to {last}, both included")
        # A negative id is BookNLP's way to say that it found no chain.
        entity = f"unlinked-{line}" if chain.startswith("-") else str(_number(chain, line))
        statement = Statement(FORMS.get(form.upper(), form))
        mentions.append((Span(entity, line, [(first, last)], entity_type or None, statement=statement), text))
    return mentions


def _tokens(lines: Iterator[str]) -> tuple[Words, Tree, list[int | None]]:
    """The words, their tree and each sentence's paragraph."""
    words, tree, paragraphs, places = Words(), Tree.blank(0), list[int | None](), []
    previous_sentence, previous_end = None, 0
    for node, (line, cells) in enumerate(_rows(lines, (*_TOKEN_NUMBERS, *_TOKEN_TEXTS))):
        check_word_count(node, line)
        paragraph, sentence, number, start, end, head = (
            _number(cell, line) for cell in cells[: len(_TOKEN_NUMBERS)]
        )
        word, lemma, tag, penn_tag, relation = (cell or UNSTATED for cell in cells[len(_TOKEN_NUMBERS) :])
        if number != node:
            raise Broken(line, f"the token is number {number} where {node} should come")
        if sentence != previous_sentence:
            words.sentence_starts.append(node)
            paragraphs.append(paragraph + 1)
        words.forms.append(word)
        words.spaces.append(start > previous_end)
        tree.parent.append(NO_PARENT if head == node else head)
        tree.lemma.append(lemma)
        tree.upos.append(tag)
        tree.features.append(english.features_with(penn_tag, word))
        tree.relation.append(relation)
        places.append(line)
        previous_sentence, previous_end = sentence, end
    for line, head in zip(places, tree.parent, strict=True):
        if head >= len(places):
            raise Broken(line, f"the head, token {head}, is past the end. Is the file cut short?")
    if (circling := tree.node_in_circle()) is not None:
        raise Broken(places[circling], "from this word the heads run in a circle")
    english.make_universal(tree, words.forms)
    return words, tree, paragraphs


def _parse(path: Path, passage: Passage, encoding: str | None, base: int) -> Document:
    passage.check_length("Split the book")
    mentions = _mentions(passage)
    if tokens_path := beside(path, ".tokens"):
        try:
            words, tree, paragraphs = _tokens(lines_of(tokens_path, encoding))
        except Broken as broken:
            raise Broken(1, f"in {tokens_path.name}, line {broken.line}: {broken}") from broken
        document = words.document(path, 1, plain_stem(path), base, tree)
        document.paragraphs = paragraphs
    else:
        forms = [UNSTATED] * max((span.parts[0][1] + 1 for span, _ in mentions), default=1)
        for span, text in mentions:
            forms[span.parts[0][0] : span.parts[0][1] + 1] = text.split()
        words = Words(forms, [True] * len(forms), [0])
        document = words.document(path, 1, plain_stem(path), base)
        document.has_text = False
        document.notices.append((_NO_TOKENS, 1, f"{plain_stem(path)}.tokens is missing"))
    for span, text in mentions:
        found = words.forms[span.parts[0][0] : span.parts[0][1] + 1]
        if found != text.split():
            raise Broken(
                span.line, f"the mention is {quoted(text)}, but those tokens are {quoted(' '.join(found))}"
            )
        document.spans.append(span)
    document.automatic.append("all annotation by BookNLP")
    return document


def _documents(path: Path, request: Request) -> Iterator[tuple[Passage, Parser]]:
    passage = Passage.of(lines_of(path, request.encoding))
    yield passage, partial(_parse, path, passage, request.encoding)


FORMAT = Format(_documents, "in the rows of the .entities file")
READER = Reader(
    partial(load_corpus, FORMAT),
    (),
    (*OPTIONS, "labels", "forms"),
    r"(?i)\A\s*COREF\tstart_token\tend_token\t",
    companions=tuple(f"{{stem}}{ending}" for ending in _OTHER_OUTPUT),
)
