"""Enriched WebNLG: short texts that were written from facts, each as a template with a reference for every gap."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from refvar.errors import InputError
from refvar.files.text import plain_stem
from refvar.readers.corpus.document import Broken, Document, Passage, Span, Statement, Words, quoted
from refvar.readers.corpus.loading import OPTIONS, Format, Parser, load_corpus
from refvar.readers.corpus.staging import OF_SYNTAX, packed
from refvar.readers.corpus.xml_tree import Element, read_xml
from refvar.readers.request import Reader, Request

_GAP = re.compile(r"\b((?:AGENT|PATIENT|BRIDGE)-\d+)\b")
_POSSESSIVE = re.compile(r"(?i)\A(?:his|its|their)\Z| ['\u2019]s\Z|s '\Z")
_SPLIT = re.compile(r"(?:train|dev|test)(?![a-z])")


def _inside(element: Element, group: str, tag: str) -> list[Element]:
    return [child for found in element.children(group) for child in found.children(tag)]


def _span(entity: str, line: int, nodes: tuple[int, int], reference: Element | None, after: str) -> Span:
    if reference is None:
        statement = Statement(ground="unclassified")
    elif form := reference.attributes.get("TYPE", "").lower():
        role = (
            "possessive" if _POSSESSIVE.search(reference.tidy_text()) or after.split()[:1] == ["'s"] else None
        )
        statement = Statement(form, role, denied=OF_SYNTAX)
    else:
        raise Broken(reference.line, "<reference> has no type")
    fields, names = packed({"identity": entity})
    return Span(entity, line, [nodes], None, "", fields, names, statement)


def _parse(path: Path, entry: Element, lex: Element, base: int) -> Document:
    entities = {
        tag.strip(): entity.strip()
        for tag, _, entity in (
            one.tidy_text().partition("|") for one in _inside(entry, "ENTITYMAP", "ENTITY")
        )
    }
    unplaced = {
        (one.attributes.get("NUMBER"), one.attributes.get("TAG")): one
        for one in _inside(lex, "REFERENCES", "REFERENCE")
        if one.tidy_text()
    }
    pieces = _GAP.split(" ".join(template.text() for template in lex.children("TEMPLATE")))
    tokens, spans = pieces[0].split(), []
    for number, (tag, after) in enumerate(zip(pieces[1::2], pieces[2::2], strict=True), 1):
        reference = unplaced.pop((str(number), tag), None)
        entity = (reference and reference.attributes.get("ENTITY")) or entities.get(tag) or tag
        # A gap without a reference is still a link in its chain, so the entity's name stands in.
        wording = (reference.text() if reference else entity.replace("_", " ").strip('"')).split() or [tag]
        nodes = (len(tokens), len(tokens) + len(wording) - 1)
        spans.append(_span(entity, (reference or lex).line, nodes, reference, after))
        tokens += [*wording, *after.split()]

    # The corpus has a file of the same name for each split, and numbers its entries anew in each.
    splits = [
        found[0] for name in (plain_stem(path), path.parent.parent.name) if (found := _SPLIT.match(name))
    ]
    category, size, entry_id = (entry.attributes.get(name, "") for name in ("CATEGORY", "SIZE", "EID"))
    entry_name = "/".join([*splits[:1], f"{size}triples", category, entry_id])
    words = Words()
    # Each quotation mark is its own Penn tag.
    words.add_sentence(tokens or ["_"], tokens)
    document = words.document(path, lex.line, f"{entry_name}/{lex.attributes.get('LID', '')}", base)
    document.has_sentence_breaks, document.genre, document.spans = False, category or None, spans
    document.annotation = {
        "entry": entry_name,
        "triples": size,
        "comment": lex.attributes.get("COMMENT", ""),
    } | ({"split": splits[0]} if splits else {})
    document.notices += [
        ("references that fit no gap of their template, left out", one.line, quoted(one.tidy_text()))
        for one in unplaced.values()
    ]
    return document


def _documents(path: Path, request: Request) -> Iterator[tuple[Passage, Parser]]:
    root = read_xml(path, request.encoding)
    texts = [(entry, lex) for entry in _inside(root, "ENTRIES", "ENTRY") for lex in entry.children("LEX")]
    if not any(lex.children("TEMPLATE") for _, lex in texts):
        raise InputError(
            f"{path}:{root.line}: no <lex> has a <template>. Only the enriched WebNLG marks its references: "
            "see `refvar fetch webnlg`."
        )
    for entry, lex in texts:
        yield Passage(lex.line), partial(_parse, path, entry, lex)


FORMAT = Format(_documents, "in <reference> elements")
_SIGNATURE = r"(?i)\A\s*<[\s\S]*<entries>\s*<entry\s[^>]*\beid="
READER = Reader(partial(load_corpus, FORMAT), (), (*OPTIONS, "labels", "forms"), _SIGNATURE)
