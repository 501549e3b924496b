"""The XML of the GREC challenges: Wikipedia texts in which the references to the topic are marked."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from refvar.errors import InputError
from refvar.files.text import plain_stem
from refvar.readers.corpus.document import Broken, Document, Passage, Span, Statement, quoted
from refvar.readers.corpus.loading import OPTIONS, Format, Parser, load_corpus
from refvar.readers.corpus.splitting import SplitText
from refvar.readers.corpus.staging import OF_SYNTAX, packed
from refvar.readers.corpus.xml_tree import Element, read_xml
from refvar.readers.request import Reader, Request

_FORM, _ZERO = "REG08-TYPE", "empty"


def _original(reference: Element) -> Element:
    """The wording that the text had. Those under ALT-REFEX are for systems to choose from."""
    if "ENTITY" in reference.attributes:
        raise Broken(
            reference.line, "<REF> names an ENTITY, as in GREC-People. Only texts with one topic are read"
        )
    found = reference.children("REFEX")
    if len(found) != 1:
        raise Broken(
            reference.line, "<REF> needs exactly one <REFEX> outside <ALT-REFEX>. Test sets have none"
        )
    if not found[0].attributes.get(_FORM):
        raise Broken(found[0].line, f"<REFEX> has no {_FORM}")
    return found[0]


def _span(reference: Element, original: Element, nodes: tuple[int, int]) -> Span:
    form, is_relative = original.attributes[_FORM].lower(), original.attributes.get("HEAD") == "rel-pron"
    statement = Statement(
        form={"common": "description", _ZERO: None}.get(form, form),
        role=reference.attributes.get("SYNCAT"),
        ground="relative_pronoun" if is_relative else None,
        denied=OF_SYNTAX,
    )
    fields, names = packed({name: original.attributes.get(name) for name in ("CASE", "EMPHATIC")})
    category = reference.attributes.get("SEMCAT", "").lower() or None
    return Span("topic", reference.line, [nodes], category, "", fields, names, statement)


def _appended(text: str, piece: str) -> str:
    if text[-1:].isalnum() and piece[:1].isalnum():
        return f"{text} {piece}"
    return text + (piece.lstrip() if text[-1:] in ("", " ") else piece)


def _parse(path: Path, root: Element, base: int) -> Document:
    text, paragraph_starts, references = "", [], []
    for paragraph in root.children("PARAGRAPH"):
        own, offset = "", len(text)
        for part in paragraph.content:
            if isinstance(part, str):
                # The line break on each side of a <REF> is layout, and no space.
                own = _appended(own, re.sub(r"\s+", " ", part.removeprefix("\n").removesuffix("\n")))
            elif part.tag == "REF":
                original = _original(part)
                is_zero = original.attributes[_FORM].lower() == _ZERO
                wording = "" if is_zero else original.tidy_text()
                if not wording and not is_zero:
                    raise Broken(original.line, f"<REFEX> has no words, and its {_FORM} is not {_ZERO}")
                own = _appended(own, wording)
                references.append((part, original, (offset + len(own) - len(wording), offset + len(own))))
            else:
                raise Broken(part.line, f"a <PARAGRAPH> holds text and <REF>, and not {quoted(part.tag)}")
        if own.strip():
            paragraph_starts.append(offset)
            text += f"{own} "
    for stray in (
        part for part in root.content if isinstance(part, Element) and part.tag not in ("TITLE", "PARAGRAPH")
    ):
        raise Broken(stray.line, f"a <TEXT> holds <TITLE> and <PARAGRAPH>, and not {quoted(stray.tag)}")
    split = SplitText(text, (extent for _, _, extent in references), paragraph_starts)
    document = split.words.document(path, root.line, root.attributes.get("ID") or plain_stem(path), base)
    document.has_sentence_breaks = False
    document.paragraphs = list(range(1, len(document.paragraphs) + 1))
    document.title = next((title.tidy_text() for title in root.children("TITLE")), None)
    document.spans = [
        _span(reference, original, split.nodes(*extent)) for reference, original, extent in references
    ]
    return document


def _documents(path: Path, request: Request) -> Iterator[tuple[Passage, Parser]]:
    root = read_xml(path, request.encoding)
    texts = [root] if root.tag == "TEXT" else root.children("TEXT")
    if not texts:
        raise InputError(f"{path}:{root.line}: no <TEXT> element, so this is not GREC's XML.")
    for text in texts:
        yield Passage(text.line), partial(_parse, path, text)


FORMAT = Format(_documents, "in <REF> elements", has_topics_only=True)
_SIGNATURE = r"(?i)\A\s*<[\s\S]*(?:<REF\s[^>]*>\s*<(?:ALT-)?REFEX\b|reg08-grec\.dtd)"
READER = Reader(partial(load_corpus, FORMAT), (), (*OPTIONS, "labels", "forms"), _SIGNATURE)
