"""Tells a file's format from its opening and its ending."""

import codecs
import re
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

from refvar.errors import InputError
from refvar.readers import READERS
from refvar.readers.request import Reader, Request
from refvar.tabular.delimited import column_name, find_layout
from refvar.tabular.text import open_bytes, open_text, plain_suffix, reading

OPENING_CHARACTERS = 100_000
NOT_TEXT = (".xlsx", ".xls", ".ods", ".parquet")
FROM_PLAIN_TEXT = (
    "refvar does not resolve coreference. Run a tool that does, such as Stanza with its coref processor, "
    "then `refvar load` what it wrote, and `refvar compare`. The recipe is under From plain text in the manual "
    "(docs/plain-text.md)."
)
# Files that are mistaken for a corpus, by how they open.
_NOT_READ = {
    r"\s*T\d+\t\S+ \d+ \d+[\t;]": (
        "is brat's own annotation, with character offsets, which is not read. "
        "Export it as CoNLL or WebAnno TSV, or for LitBank load coref/tsv."
    ),
    r"\s*paragraph_ID\tsentence_ID\t": "has BookNLP's words, and no mentions. Load the .entities file of that name.",
}
# These have the ending or the look of a format that is read.
_OTHER_TOOLS = {
    r"<ANNOTATION_DOCUMENT\b": (
        "is an ELAN file, which is not read. In ELAN, choose File > Export As > Tab-delimited Text, with a separate "
        "column for each tier. Load that table, with --column form=TIER."
    ),
    r"\A\s*@(UTF8|Begin|Font)\b": (
        "is a CHAT transcript, which is not read. Export its coded mentions as a table, with a row for each and a "
        "column for the form."
    ),
    r"<mmax_project\b|<markables\b|<!DOCTYPE words\b": (
        "is an MMAX2 file, which is not read. Export the corpus as CoNLL-2012, or as CoNLL-U with coreference."
    ),
    r"^# Columns below this comment are as follows": (
        "holds PCIbex results, which are not read. Read them in R with read.pcibex(), and save a table with a row for "
        "each answer and the columns slot, participant and form."
    ),
}
# A table that loads with no option has one of these.
_TELLING_HEADINGS = ("form", "slot", "name", "proper_name", "description", "pronoun", "demonstrative", "zero")
# Nothing, bytes that are no text, cells between tabs, or a first line of bare headings.
_NO_PROSE = re.compile(r"\A\s*\Z|\0|\S *\t+ *\S|\A\s*[^\s,;|]*[,;|]\S*\n")
_XML_IN_UTF16 = {
    opening.encode(codec): "utf-16" if opening[0] != "<" else codec
    for codec in ("utf-16-le", "utf-16-be")
    for opening in ("\ufeff<", "<?")
}


@cache
def all_readers() -> dict[str, Reader]:
    return {name: import_module(module).READER for name, module in READERS.items()}


def opening_of(path: Path, encoding: str | None) -> str:
    """Empty if it cannot be read, which the reader will report if the file is one of its own."""
    if plain_suffix(path) not in NOT_TEXT:
        with suppress(InputError), reading(path, encoding):
            with open_bytes(path) as raw:
                start = raw.read(4)
            # XML states its own encoding, and a mark that contradicts --encoding is for the reader to refuse.
            stated = None if start.startswith(codecs.BOM_UTF8) else encoding or _XML_IN_UTF16.get(start)
            with open_text(path, stated, "replace") as file:
                return file.read(OPENING_CHARACTERS)
    return ""


def shows(pattern: str | None, opening: str) -> bool:
    return bool(pattern and re.search(pattern, opening, re.MULTILINE))


def readers_by_ending(path: Path) -> list[str]:
    return [name for name, reader in all_readers().items() if plain_suffix(path).endswith(reader.endings)]


def _other_tool(opening: str) -> str | None:
    return next((cause for pattern, cause in _OTHER_TOOLS.items() if shows(pattern, opening[:5000])), None)


def why_not_read(opening: str) -> str | None:
    return next(
        (cause for pattern, cause in _NOT_READ.items() if re.match(pattern, opening)), _other_tool(opening)
    )


def reader_of(path: Path, encoding: str | None) -> str | None:
    opening, by_ending = opening_of(path, encoding), readers_by_ending(path)
    if _other_tool(opening):
        return None
    for name, reader in all_readers().items():
        # Much could pass for a table's header, so that counts only where nothing says otherwise.
        is_overruled = name == "table" and (by_ending or why_not_read(opening))
        if not is_overruled and shows(reader.signature, opening):
            return name
    return by_ending[-1] if by_ending else None


def could_be_table(path: Path, request: Request) -> bool:
    """Whether it has a heading that says where the forms are. A workbook is not opened to see."""
    if plain_suffix(path) in NOT_TEXT:
        return True
    named = [request.columns[ours] for ours in ("form", "slot") if ours in request.columns]
    telling = [*_TELLING_HEADINGS, *map(column_name, [*named, *request.labels, *request.forms])]
    with suppress(InputError):
        found = set(find_layout(path, telling, request.encoding).names).intersection(telling)
        # One name of a form alone, such as description, heads all sorts of things.
        return len(found) > 1 or not found.isdisjoint(["form", "slot", *map(column_name, named)])
    return False


def reader_of_named_file(path: Path, request: Request) -> str:
    if found := request.reader or reader_of(path, request.encoding):
        return found
    opening = opening_of(path, request.encoding)
    if cause := why_not_read(opening):
        raise InputError(f"{path} {cause}")
    if "clusters" in request.columns:
        return "jsonlines"
    has_options = request.columns or request.labels or request.forms
    if has_options or _NO_PROSE.search(opening) or could_be_table(path, request):
        return "table"
    raise InputError(
        f"{path} looks like plain text. {FROM_PLAIN_TEXT} If it is annotated, name its format with --reader."
    )
