"""Opens text files, and remembers where rows came from."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import TextIO

from refvar.errors import InputError

MAX_LINE_LENGTH = 1_000_000


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def plain_suffix(path: Path) -> str:
    """`.csv` for both `a.CSV` and `a.csv.gz`."""
    return (Path(path.stem) if is_gzipped(path) else path).suffix.lower()


def open_bytes(path: Path) -> BufferedIOBase:
    return gzip.open(path) if is_gzipped(path) else open(path, "rb")


def _undecodable_line(path: Path) -> int:
    with open_bytes(path) as file:
        lines = enumerate(iter(lambda: file.readline(4 * MAX_LINE_LENGTH), b""), 1)
        return next((number for number, line in lines if line.decode(errors="ignore").encode() != line), 1)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in whatever goes wrong while it is read."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise InputError(f"{path}:{_undecodable_line(path)}: not UTF-8 text. Save it as UTF-8.") from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}.") from error


def open_text(path: Path) -> TextIO:
    if is_gzipped(path):
        return gzip.open(path, "rt", encoding="utf-8-sig")
    return open(path, encoding="utf-8-sig")


def lines_of(path: Path) -> Iterator[str]:
    """The file's lines with their endings. An overlong one is refused before it is read whole."""
    with reading(path), open_text(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH + 1), ""), 1):
            if len(line) > MAX_LINE_LENGTH:
                raise InputError(f"{path}:{number}: the line is over {MAX_LINE_LENGTH:,} characters long.")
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
