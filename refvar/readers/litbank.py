"""LitBank's own layout: a .txt with a sentence a line, and an .ann with its mentions, chains and links."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from refvar.files.text import beside, lines_of, plain_stem
from refvar.readers.corpus.document import Broken, Document, Passage, Span, Statement, Words, quoted
from refvar.readers.corpus.loading import OPTIONS, Format, Parser, load_corpus
from refvar.readers.request import Reader, Request

# BookNLP uses these too.
FORMS = {"PROP": "name", "NOM": "description", "PRON": "pronoun"}
_GROUNDS = {"APPOS": "appositive", "COP": "predicative"}
_FIELDS = {
    "MENTION": ("id", "first sentence", "first word", "last sentence", "last word", "text", "type", "form"),
    "COREF": ("mention", "entity"),
    **dict.fromkeys(_GROUNDS, ("attribute", "anchor")),
}

# By kind: each line's number and its further fields.
Entries = dict[str, list[tuple[int, list[str]]]]


def _entries(passage: Passage) -> Entries:
    entries: Entries = {kind: [] for kind in _FIELDS}
    for line, text in enumerate(passage.text().split("\n"), 1):
        if not text.strip():
            continue
        kind, *fields = text.strip().split("\t")
        if kind not in _FIELDS:
            raise Broken(
                line,
                f"a line starts with {quoted(kind)}, and LitBank's start with {', '.join(_FIELDS)} and a tab. "
                "The .ann files of brat itself, with character offsets, are not read",
            )
        if len(fields) != len(_FIELDS[kind]):
            raise Broken(line, f"after {kind} come {', '.join(_FIELDS[kind])}, separated by tabs")
        entries[kind].append((line, fields))
    return entries


def _mention(
    line: int, fields: list[str], sentences: list[list[str]], starts: list[int], words: list[str]
) -> Span:
    name, *numbers, text, entity_type, form = fields
    if not all(number.isdecimal() and len(number) < 10 for number in numbers):
        raise Broken(line, f"the place of mention {quoted(name)} is not four numbers")
    nodes = []
    for sentence, word in (map(int, numbers[:2]), map(int, numbers[2:])):
        if sentence >= len(sentences) or word >= len(sentences[sentence]):
            raise Broken(line, f"the .txt has no word {word} in sentence {sentence}, both counted from 0")
        nodes.append(starts[sentence] + word)
    found = " ".join(words[nodes[0] : nodes[1] + 1])
    if not found or found != " ".join(text.split()):
        raise Broken(
            line,
            f"the mention is {quoted(text)}, but the .txt has {quoted(found)} there. Use the .txt that was annotated",
        )
    # LitBank marks every apposition and copula, so a parser's finding of another is a mistake.
    statement = Statement(FORMS.get(form.upper(), form), denied=tuple(_GROUNDS.values()))
    return Span(name, line, [(nodes[0], nodes[1])], entity_type, statement=statement)


def _link(entries: Entries, mentions: dict[str, Span]) -> None:
    def mention(name: str, line: int) -> Span:
        if name not in mentions:
            raise Broken(line, f"no MENTION has the id {quoted(name)}")
        return mentions[name]

    entities: dict[str, str] = {}
    for line, (name, entity) in entries["COREF"]:
        mention(name, line).entity = entities.setdefault(name, entity)
        if entities[name] != entity:
            raise Broken(line, f"mention {quoted(name)} is already in the chain {quoted(entities[name])}")
    anchors = {}
    for kind, ground in _GROUNDS.items():
        for line, (name, anchor) in entries[kind]:
            mention(anchor, line)
            attribute = mention(name, line)
            attribute.statement = replace(attribute.statement or Statement(), ground=ground)
            anchors[name] = anchor
    # An attribute is in no chain of its own, and may be said of another attribute.
    for name in anchors:
        visited = {anchor := name}
        while anchor not in entities and anchor in anchors and anchors[anchor] not in visited:
            visited.add(anchor := anchors[anchor])
        mentions[name].entity = entities.setdefault(name, mentions[anchor].entity)


def _parse(path: Path, passage: Passage, encoding: str | None, base: int) -> Document:
    passage.check_length("Split it")
    entries = _entries(passage)
    if (text_path := beside(path, ".txt")) is None:
        raise Broken(1, f"its text, {plain_stem(path)}.txt, is not beside it")
    text = Passage.of(lines_of(text_path, encoding))
    text.check_length(f"Split {text_path.name}")
    sentences = [line.split() for line in text.text().split("\n")]
    words, starts = Words(), []
    for sentence in sentences:
        starts.append(len(words.forms))
        words.add_sentence(sentence)
    tokens = [token for sentence in sentences for token in sentence]
    mentions: dict[str, Span] = {}
    for line, fields in entries["MENTION"]:
        if fields[0] in mentions:
            raise Broken(
                line, f"the mention id {quoted(fields[0])} is already used on line {mentions[fields[0]].line}"
            )
        mentions[fields[0]] = _mention(line, fields, sentences, starts, tokens)
    _link(entries, mentions)
    document = words.document(path, 1, plain_stem(path), base)
    document.spans = list(mentions.values())
    return document


def _documents(path: Path, request: Request) -> Iterator[tuple[Passage, Parser]]:
    passage = Passage.of(lines_of(path, request.encoding))
    yield passage, partial(_parse, path, passage, request.encoding)


FORMAT = Format(_documents, "in lines that start with MENTION and COREF")
_SIGNATURE = r"\A\s*(?:MENTION\t[^\t\n]+(?:\t\d+){4}\t|(?:COREF|COP|APPOS)\tT\d+\t)"
READER = Reader(
    partial(load_corpus, FORMAT), (), (*OPTIONS, "labels", "forms"), _SIGNATURE, companions=("{stem}.txt",)
)
