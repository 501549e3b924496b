"""CoNLL-U with coreference in `Entity=`: CorefUD, and GUM in its present and older layouts."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from refvar.errors import InputError
from refvar.files.text import MAX_LINE_LENGTH, open_text, plain_stem, reading
from refvar.readers.corpus.conllu_tokens import Tokens
from refvar.readers.corpus.document import Broken, Document, Passage, quoted
from refvar.readers.corpus.entity_brackets import USUAL_DECLARATION, Brackets, Layout
from refvar.readers.corpus.loading import OPTIONS, Format, Parser, load_corpus
from refvar.readers.request import Reader, Request

_OPENING_BRACKET = re.compile(r"\(([^()|]+)")
_ID = re.compile(r"[^\W\d]{0,3}\d+(\[\d+/\d+\])?")

BLOCK_CHARACTERS = 2**18
_OF_INTEREST = r"^#\s*(newdoc|newpar|global\.Entity|meta::|genre|title|speaker)"
_NEW_DOCUMENT = re.compile(r"#[ \t]*newdoc(?:[ _]id[ \t]*=(.*)|[ \t]([^=\n]*))?$", re.MULTILINE)
_NEW_PARAGRAPH = re.compile(r"#\s*newpar(?:[ _]id\s*=|\s[^=]*$|$)")
_DECLARATION = re.compile(r"#[ \t]*global\.Entity[ \t]*=(.*)")
_METADATA = re.compile(r"#\s*(?:(?:meta::|newdoc[ _])([^=]+)|(genre|title)\s*)=(.*)")
_SPEAKER = re.compile(r"#\s*speaker(?:[ _]id)?\s*=(.*)")
_TOKEN_LINE = re.compile(r"^(?!#)[^\S\n]*\S", re.MULTILINE)

# The text of a `# global.Entity` line, and its number.
Declaration = tuple[str, int]
# Gives a document its spans.
SpanReader = Callable[[Document, Tokens, list[Declaration]], None]


def _field(brackets: list[list[str]], place: int) -> list[str]:
    return [fields[place] if place < len(fields) else "" for fields in brackets]


def fitting_declaration(miscs: Iterable[str]) -> str:
    values = (rest.partition("|")[0] for misc in miscs for rest in f"|{misc}".split("|Entity=")[1:])
    brackets = [text.split("-") for value in values for text in _OPENING_BRACKET.findall(value)]
    first, second, third = (_field(brackets, place) for place in range(3))
    if brackets and all(map(_ID.fullmatch, second)) and not any(map(_ID.fullmatch, first)):
        return "# global.Entity = etype-eid"
    if brackets and any(field and not field.isdecimal() for field in third):
        return "# global.Entity = eid-etype"
    return USUAL_DECLARATION


def check_fields(document: Document, layout: Layout, declared_on: int) -> None:
    """Words where the ids should be, beside a field of numbers, are most likely types."""
    spans = document.spans
    other = layout.entity_type if layout.entity_type >= 0 else 1
    if (
        not spans
        or other in (layout.entity, layout.head)
        or any(_ID.fullmatch(span.entity) for span in spans)
    ):
        return
    numbers = _field([(span.fields or "").split("-") for span in spans], other)
    if not all(map(_ID.fullmatch, numbers)):
        return
    evidence = f"the id would be {quoted(spans[0].entity)} and not {quoted(numbers[0])}"
    merged = defaultdict(set)
    for span, number in zip(spans, numbers, strict=True):
        merged[span.entity].add(number)
    if any(len(chains) > 1 for chains in merged.values()):
        fitting = fitting_declaration(f"Entity=({span.fields}" for span in spans)
        raise Broken(
            declared_on,
            f"the fields of global.Entity look swapped: {evidence}, which would merge chains. Declare `{fitting}`",
        )
    document.notices.append(
        ("documents in which the fields of global.Entity look swapped", declared_on, evidence)
    )


def _whole_lines(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """Matches at the start of a line. An anchor in the pattern would make the search far slower."""
    return (found for found in pattern.finditer(text) if not found.start() or text[found.start() - 1] == "\n")


def _read_entities(document: Document, tokens: Tokens, declarations: list[Declaration]) -> None:
    brackets, layout, coming = Brackets(), None, declarations[::-1]
    for misc, node, line in tokens.annotated("Entity="):
        while coming and coming[-1][1] < line:
            layout = Layout.declared(*coming.pop())
        for rest in f"|{misc}".split("|Entity=")[1:]:
            if layout is None:
                fitting = fitting_declaration(misc for misc, _, _ in tokens.annotated("Entity="))
                raise Broken(
                    line, f"nothing declares the fields of Entity=. Add a line such as `{fitting}` at the top"
                )
            brackets.read(rest.partition("|")[0].rstrip(), layout, node, line)
    document.spans = brackets.spans()
    if layout:
        check_fields(document, layout, declarations[-1][1])


def _parse(
    path: Path, passage: Passage, name: str, inherited: Declaration | None, read_spans: SpanReader, base: int
) -> Document:
    passage.check_length("Start each document with `# newdoc id = ...`")
    tokens = Tokens(passage.text(), passage.first_line)
    document = Document(path, passage.first_line, name, base, tokens.placement(), tokens.syntax(base))
    declarations = [inherited] if inherited else []
    paragraph_starts = set()
    for comment, line, sentence in tokens.comments(_OF_INTEREST):
        if _NEW_PARAGRAPH.match(comment):
            paragraph_starts.add(sentence)
        elif (found := _SPEAKER.match(comment)) and sentence < len(document.speakers):
            document.speakers[sentence] = found[1].strip() or None
        elif found := _NEW_DOCUMENT.match(comment):
            document.name, document.line = (found[1] or found[2] or "").strip() or name, line
        elif found := _DECLARATION.match(comment):
            declarations.append((found[1].strip(), line))
        elif found := _METADATA.match(comment):
            document.metadata.setdefault((found[1] or found[2]).strip(), found[3].strip())
    read_spans(document, tokens, declarations)
    document.genre = document.metadata.pop("genre", None) or None
    document.title = document.metadata.pop("title", None) or None
    if paragraph_starts:
        paragraph = 0
        for sentence in range(len(document.paragraphs)):
            paragraph += sentence == 0 or sentence in paragraph_starts
            document.paragraphs[sentence] = paragraph
    return document


def _blocks(path: Path, encoding: str | None) -> Iterator[str]:
    """The file, in blocks of whole lines. Only a block's last line can be overlong."""
    lines = 0
    with reading(path, encoding), open_text(path, encoding) as file:
        while block := file.read(BLOCK_CHARACTERS):
            last_line = block.rfind("\n") + 1
            block += file.readline(MAX_LINE_LENGTH + 1)
            if len(block) - last_line > MAX_LINE_LENGTH:
                number = lines + block.count("\n", 0, last_line) + 1
                raise InputError(f"{path}:{number}: the line is over {MAX_LINE_LENGTH:,} characters long.")
            lines += block.count("\n")
            yield block


def _passages(path: Path, encoding: str | None) -> Iterator[Passage]:
    """A document starts with the block of comments that holds `# newdoc`."""
    current, has_tokens = Passage(1), False
    for block in _blocks(path, encoding):
        start = 0
        for end in [*(found.start() for found in _whole_lines(_NEW_DOCUMENT, block)), None]:
            current.add(block[start:end])
            has_tokens = has_tokens or bool(_TOKEN_LINE.search(block[start:end]))
            if end is not None and has_tokens:
                following = current.split_off_comments()
                yield current
                current, has_tokens = following, False
            start = end or 0
    if has_tokens:
        yield current


def documents(read_spans: SpanReader, path: Path, request: Request) -> Iterator[tuple[Passage, Parser]]:
    stem, declaration = plain_stem(path), None
    for position, passage in enumerate(_passages(path, request.encoding), 1):
        name = stem if position == 1 else f"{stem}-{position}"
        yield passage, partial(_parse, path, passage, name, declaration, read_spans)
        # A declaration holds for the rest of the file, even if its own document is broken.
        text = passage.text()
        for found in list(_whole_lines(_DECLARATION, text))[-1:]:
            declaration = (found[1].strip(), passage.first_line + text.count("\n", 0, found.start()))


FORMAT = Format(partial(documents, _read_entities), "in the last column, as `Entity=(e1-person-1)`")
# Comments and then a token line of ten columns.
_OPENING = r"(?:[^\S\n]*\n|#.*\n)*[01][-.0-9]*(?:\t[^\t\n]*){9}$"
# Under `#begin document`, such lines are CoNLL-U only if Entity= is declared.
_SIGNATURE = rf"^# ?global\.Entity|\A(?![\s\S]*^(?i:# ?begin document))(?:{_OPENING}|\s*# (?:newdoc|sent_id))"
READER = Reader(
    partial(load_corpus, FORMAT), (".conllu", "conll"), OPTIONS, _SIGNATURE, annotation=r"[\t|]Entity="
)
