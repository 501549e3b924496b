"""Finds the files to load, and tells their format from their opening and their ending."""

import codecs
import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

from refvar.errors import InputError, check_choice
from refvar.files.delimited import column_name, find_layout
from refvar.files.text import open_bytes, open_text, plain_stem, plain_suffix, reading
from refvar.readers import READERS
from refvar.readers.request import Reader, Request

log = logging.getLogger("refvar")

OPENING_CHARACTERS = 100_000
NOT_TEXT = (".xlsx", ".xls", ".ods", ".parquet")
FROM_PLAIN_TEXT = (
    "refvar does not resolve coreference. Run a tool that does, such as Stanza with its coref processor, "
    "then `refvar load` what it wrote, and `refvar compare`. The recipe is under From plain text in the manual "
    "(docs/corpora.md)."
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

EXAMPLES_SHOWN = 3
PLAIN_TEXT_ENDINGS = (".txt", ".text", ".md")
_BACKUP = re.compile(r"(?i)(?:[~#]|[._-](?:bak|backup|bk|orig|old|save|swp|tmp)[._-]?\d*)(?:\.gz)?$")

# Each file with its reader, if one is known.
Files = dict[Path, str | None]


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


def visible_files(folder: Path) -> list[Path]:
    files = (path for path in sorted(folder.rglob("*")) if not path.is_dir())
    return [
        path for path in files if not any(p.startswith((".", "~$")) for p in path.relative_to(folder).parts)
    ]


def _without_companions(files: Files, owners: Files) -> Files:
    readers = all_readers()
    patterns = {(name, path) for path, kind in owners.items() if kind for name in readers[kind].companions}
    names = {name.format(stem=plain_stem(path)) for name, path in patterns}
    return {path: kind for path, kind in files.items() if path.name.removesuffix(".gz") not in names}


def _without_side_tables(files: Files, request: Request) -> Files:
    """Beside a corpus, tables that have no forms, such as its metadata, are of no known kind."""
    tables = [path for path, kind in files.items() if kind == "table"]
    has_corpus = any(kind not in (None, "table") for kind in files.values())
    if has_corpus and not any(could_be_table(path, request) for path in tables):
        return files | dict.fromkeys(tables)
    return files


def _to_read(files: Files, request: Request) -> Files:
    """Which of a folder's files are the corpus, and not backups, notes or scripts beside it."""
    files = {path: kind for path, kind in files.items() if not _BACKUP.search(path.name)}
    if (reader := request.reader) is None:
        files = _without_side_tables(files, request)
        known = {path: kind for path, kind in files.items() if kind}
        chosen: Files = {path: kind for path, kind in known.items() if readers_by_ending(path)} or {**known}
    else:
        kinds = {reader, all_readers()[reader].extends or reader}
        with_ending = [path for path in files if kinds.intersection(readers_by_ending(path))]
        # No header marks a table for certain, and a file that another reader recognises can still be read as one.
        own = [] if reader == "table" else [path for path, kind in files.items() if kind in kinds]
        surest = [path for path in own if kinds.intersection(readers_by_ending(path))]
        chosen = dict.fromkeys(surest or own or with_ending or files, reader)
    # A file too damaged to be recognised must give an error, and not be passed over.
    by_suffix = {plain_suffix(path): kind for path, kind in chosen.items()}
    return chosen | {
        path: by_suffix[plain_suffix(path)]
        for path, kind in files.items()
        if kind is None and plain_suffix(path) in by_suffix
    }


def _without_additions(files: Files, encoding: str | None) -> Files:
    """Files that extend a format give way to any that have that format's own annotation."""
    readers = all_readers()
    extended = {readers[kind].extends for kind in files.values() if kind}
    annotated = {
        kind
        for path, kind in files.items()
        if kind and kind in extended and shows(readers[kind].annotation, opening_of(path, encoding))
    }
    return {path: kind for path, kind in files.items() if not kind or readers[kind].extends not in annotated}


def _nothing_to_read(paths: Sequence[Path], ignored: Files, encoding: str | None) -> InputError:
    for path in ignored:
        if cause := why_not_read(opening_of(path, encoding)):
            return InputError(f"{path} {cause}")
    has_prose = any(plain_suffix(path) in PLAIN_TEXT_ENDINGS for path in ignored)
    return InputError(
        f"{', '.join(map(str, paths))}: no files that a reader recognises. "
        + (f"If they are plain text: {FROM_PLAIN_TEXT} " if has_prose else "")
        + f"--reader names a format ({', '.join(READERS)}), and --encoding an encoding other than UTF-8."
    )


def _listed(files: Files) -> str:
    recognised_first = sorted(files.items(), key=lambda file: file[1] is None)[:EXAMPLES_SHOWN]
    return ", ".join(
        f"{path.name}, for --reader {kind}" if kind else path.name for path, kind in recognised_first
    )


def find_files(paths: Sequence[Path], request: Request) -> tuple[str, list[Path]]:
    """The reader, and its files among `paths` and in the folders below them."""
    if request.reader is not None:
        check_choice("reader", request.reader, READERS)
    if missing := [f"{path}: no such file or folder." for path in paths if not path.exists()]:
        raise InputError(missing)
    in_folders = {
        path: None if _BACKUP.search(path.name) else reader_of(path, request.encoding)
        for given in paths
        for path in visible_files(given)
    }
    named = [path for path in paths if not path.is_dir()]
    # A pattern such as corpus/* names the companions too.
    recognised = in_folders | {path: reader_of(path, request.encoding) for path in named}
    owners = {path: kind for path, kind in recognised.items() if request.reader in (None, kind)}
    others = _without_companions(recognised, owners)
    found = _to_read({path: kind for path, kind in others.items() if path in in_folders}, request)
    found |= {path: reader_of_named_file(path, request) for path in named if path in others}
    found = _without_additions(found, request.encoding)

    ignored = {path: kind for path, kind in others.items() if path not in found}
    if not found:
        raise _nothing_to_read(paths, ignored, request.encoding)
    if ignored:
        log.warning("Not read: %d files of other kinds (%s).", len(ignored), _listed(ignored))
    examples = {kind: path for path, kind in found.items() if kind}
    for kind in list(examples):
        examples.pop(all_readers()[kind].extends or "", None)
    if len(examples) > 1:
        listed = ", ".join(f"{path} is {kind}" for kind, path in examples.items())
        raise InputError(f"The files are of different formats: {listed}. Choose one with --reader.")
    return next(iter(examples)), sorted({path.resolve(): path for path in found}.values())
