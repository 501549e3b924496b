"""Finds the files to load, and the reader for them."""

import logging
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from refvar.errors import InputError, check_choice
from refvar.tabular.files import SUFFIXES
from refvar.tabular.text import lines_of, plain_suffix

log = logging.getLogger("refvar")

READERS = ("conllu", "conll2012", "xml", "table")
BY_SUFFIX = {".conllu": "conllu", ".xml": "xml"} | dict.fromkeys(SUFFIXES, "table")


def _by_content(path: Path) -> str:
    for line in islice(lines_of(path), 50):
        if line.lower().startswith(("#begin document", "# begin document")):
            return "conll2012"
        if line.startswith(("# newdoc", "# global.", "# sent_id")):
            return "conllu"
    return "conll2012" if plain_suffix(path).endswith("conll") else "table"


def _reader_of(path: Path, *, in_folder: bool) -> str | None:
    suffix = plain_suffix(path)
    if suffix in BY_SUFFIX or suffix in (".xls", ".ods"):
        return BY_SUFFIX.get(suffix, "table")
    return None if in_folder and not suffix.endswith("conll") else _by_content(path)


def visible_files(folder: Path) -> list[Path]:
    files = (path for path in sorted(folder.rglob("*")) if not path.is_dir())
    return [
        path for path in files if not any(p.startswith((".", "~$")) for p in path.relative_to(folder).parts)
    ]


def find_files(paths: Sequence[Path], reader: str | None) -> tuple[str, list[Path]]:
    """The reader, and its files among `paths` and in the folders below them."""
    if reader is not None:
        check_choice("reader", reader, READERS)
    if missing := [f"{path}: no such file or folder." for path in paths if not path.exists()]:
        raise InputError(missing)
    found: dict[Path, tuple[Path, str]] = {}
    ignored = []
    for given in paths:
        if not given.is_dir():
            found.setdefault(given.resolve(), (given, reader or str(_reader_of(given, in_folder=False))))
        for path in visible_files(given):
            kind = _reader_of(path, in_folder=True)
            if kind and reader in (None, kind):
                found.setdefault(path.resolve(), (path, kind))
            else:
                ignored.append(path.name)
    if ignored:
        log.warning("Not read, by their endings: %d files (%s).", len(ignored), ", ".join(ignored[:3]))
    examples = {kind: path for path, kind in found.values()}
    if not examples:
        raise InputError(f"{', '.join(map(str, paths))}: no .conllu, .conll, .xml or table files to load.")
    if len(examples) > 1:
        listed = ", ".join(f"{path} is {kind}" for kind, path in examples.items())
        raise InputError(f"The files are of different formats: {listed}. Choose one with --reader.")
    return next(iter(examples)), sorted(path for path, _ in found.values())
