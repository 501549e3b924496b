"""Opens text files, and remembers where rows came from."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import BufferedReader, TextIOWrapper
from pathlib import Path
from typing import TextIO

from refvar.errors import InputError, RefvarError
from refvar.files.outputs import note_input

MAX_LINE_LENGTH = 1_000_000
# An `encoding` is what --encoding gave, or None. This one is for the files that no such option governs.
ALWAYS_UTF8 = "utf_8_sig"


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def plain_suffix(path: Path) -> str:
    """`.csv` for both `a.CSV` and `a.csv.gz`."""
    return (Path(path.stem) if is_gzipped(path) else path).suffix.lower()


def plain_stem(path: Path) -> str:
    """`a` for both `a.csv` and `a.csv.gz`."""
    return Path(path.stem).stem if is_gzipped(path) else path.stem


def beside(path: Path, ending: str) -> Path | None:
    """The file of the same name with another ending, gzipped or not."""
    named = (path.with_name(f"{plain_stem(path)}{ending}{zipped}") for zipped in ("", ".gz"))
    return next(filter(Path.is_file, named), None)


def open_bytes(path: Path) -> gzip.GzipFile | BufferedReader:
    return gzip.open(path) if is_gzipped(path) else open(path, "rb")


def codec_of(encoding: str | None) -> str:
    """The codec that reads `encoding`. UTF-8 may start with a byte-order mark."""
    try:
        "a".encode(encoding or "utf-8")
    except (LookupError, ValueError) as error:
        raise RefvarError(
            f"Unknown encoding {encoding!r}. Usual are utf-8, windows-1252 and utf-16."
        ) from error
    name = codecs.lookup(encoding or "utf-8").name
    return "utf-8-sig" if name == "utf-8" else name


def open_text(path: Path, encoding: str | None, errors: str = "strict") -> TextIO:
    codec = codec_of(encoding)
    with ExitStack() as on_failure:
        file = open_bytes(path)
        on_failure.callback(file.close)
        # Another codec would make the mark part of the first word, and garble every accent.
        if codec != "utf-8-sig" and file.peek(len(codecs.BOM_UTF8)).startswith(codecs.BOM_UTF8):
            raise InputError(
                f"{path}:1: it starts with UTF-8's byte order mark, so it is not {encoding}. Leave out --encoding."
            )
        on_failure.pop_all()
    return TextIOWrapper(file, codec, errors)


def _undecodable_line(path: Path, encoding: str | None) -> int:
    with suppress(UnicodeError), open_text(path, encoding, errors="replace") as file:
        lines = enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH), ""), 1)
        return next((number for number, line in lines if "\N{REPLACEMENT CHARACTER}" in line), 1)
    return 1


def _not_in(encoding: str | None) -> str:
    if encoding == ALWAYS_UTF8:
        return "not UTF-8 text. Save it as UTF-8."
    return (
        f"not {encoding or 'UTF-8'} text. Name its encoding with --encoding, or save it as UTF-8. "
        "Excel on Windows writes windows-1252 for CSV in western Europe and America, and utf-16 for Unicode Text."
    )


@contextmanager
def reading(path: Path, encoding: str | None = ALWAYS_UTF8) -> Iterator[None]:
    """Name the file in whatever goes wrong while it is read, and keep it from being overwritten as an output."""
    note_input(path)
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"{path}:{_undecodable_line(path, encoding)}: {_not_in(encoding)}") from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}.") from error


def lines_of(path: Path, encoding: str | None = ALWAYS_UTF8, limit: int = MAX_LINE_LENGTH) -> Iterator[str]:
    """The file's lines with their endings. One over the `limit` is refused before it is read whole."""
    with reading(path, encoding), open_text(path, encoding) as file:
        for number, line in enumerate(iter(lambda: file.readline(limit + 1), ""), 1):
            if len(line) > limit:
                raise InputError(f"{path}:{number}: the line is over {limit:,} characters long.")
            yield line


class Places:
    """Numbers rows in the order they are read, and finds a number's `file:line` again."""

    def __init__(self) -> None:
        self._places: list[tuple[Path, int]] = []

    def add(self, path: Path, line: int) -> int:
        self._places.append((path, line))
        return len(self._places)

    def __call__(self, ordinal: int) -> str:
        path, line = self._places[ordinal - 1]
        return f"{path}:{line}"
