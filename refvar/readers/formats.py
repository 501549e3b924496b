"""Finds the files to load, and the reader for them."""

import logging
import re
from collections.abc import Sequence
from importlib import import_module
from itertools import islice
from pathlib import Path

from refvar.errors import InputError, check_choice
from refvar.readers import READERS
from refvar.readers.request import Reader
from refvar.tabular.text import lines_of, plain_suffix

log = logging.getLogger("refvar")

SIGNATURE_LINES = 50


def all_readers() -> dict[str, Reader]:
    return {name: import_module(module).READER for name, module in READERS.items()}


def _reader_of(path: Path, *, in_folder: bool) -> str | None:
    readers = all_readers()
    by_ending = {
        name: reader for name, reader in readers.items() if plain_suffix(path).endswith(reader.endings)
    }
    if in_folder and not by_ending:
        return None
    candidates = by_ending or readers
    for line in islice(lines_of(path), SIGNATURE_LINES if len(candidates) > 1 else 0):
        for name, reader in candidates.items():
            if reader.signature and re.match(reader.signature, line):
                return name
    return list(candidates)[-1]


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
            # A table that another reader recognises can still be read as a plain one.
            if kind and reader == "table" and plain_suffix(path).endswith(all_readers()[reader].endings):
                kind = reader
            if kind and reader in (None, kind):
                found.setdefault(path.resolve(), (path, kind))
            else:
                ignored.append(path.name)
    readers = all_readers()
    companions = {name for _, kind in found.values() for name in readers[kind].companions}
    found = {key: file for key, file in found.items() if file[0].name not in companions}
    ignored = [name for name in ignored if name not in companions]
    if ignored:
        log.warning("Not read, by their endings: %d files (%s).", len(ignored), ", ".join(ignored[:3]))
    examples = {kind: path for path, kind in found.values()}
    if not examples:
        raise InputError(f"{', '.join(map(str, paths))}: no files for any reader ({', '.join(READERS)}).")
    if len(examples) > 1:
        listed = ", ".join(f"{path} is {kind}" for kind, path in examples.items())
        raise InputError(f"The files are of different formats: {listed}. Choose one with --reader.")
    return next(iter(examples)), sorted(path for path, _ in found.values())
