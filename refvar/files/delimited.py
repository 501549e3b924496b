"""Finds the separator and header of a delimited file, as people and their tools save one."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from refvar.errors import InputError
from refvar.files.text import ALWAYS_UTF8, MAX_LINE_LENGTH, lines_of

SEPARATORS = "\t,;| "
HEADER_SEARCH_LINES = 50

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))


def column_name(heading: str) -> str:
    """`Grammatical Role`, `grammatical.role` and `grammatical_role` are one name."""
    return re.sub(r"\W+", "_", unicodedata.normalize("NFC", heading).lower()).strip("_")


@dataclass(frozen=True)
class Layout:
    separator: str
    header_line: int
    # A column with no heading, such as R's row names, is ''.
    names: list[str]
    encoding: str | None

    def looks_like_rows(self, cell: str) -> bool:
        """Whether a quoted field has swallowed the end of one row and the start of another."""
        lines = cell.split("\n")
        between = lines[1:-1] or [lines[0] + lines[-1]]
        return len(lines) > 1 and all(
            line.count(self.separator) == len(self.names) - 1 > 1 for line in between
        )


def known_headings(cells: Iterable[str], known: Collection[str]) -> int:
    return len({column_name(cell) for cell in cells}.intersection(known))


def header_among(rows: Sequence[Sequence[str]], known: Collection[str], named: Collection[str]) -> int | None:
    """The first row with the most `named` columns, and among those a `known` one, that is no title.

    A title fills fewer cells than the row with the most known names. That row may be data, since labels are known too.
    """
    scores = [(known_headings(row, named), known_headings(row, known)) for row in rows]
    # Row names have no heading, so the first cell does not count.
    filled = [sum(bool(cell.strip()) for cell in row[1:]) for row in rows]
    best = max(range(len(rows)), key=lambda place: (*scores[place], filled[place]), default=None)
    if best is None or not scores[best][1]:
        return None
    return next(
        place
        for place, (own, usual) in enumerate(scores)
        if own == scores[best][0] and usual and filled[place] >= filled[best]
    )


def checked_names(place: str, headings: Sequence[str]) -> list[str]:
    names = [column_name(heading) for heading in headings]
    repeated = [name for name, count in Counter(names).items() if name and count > 1]
    if repeated:
        raise InputError(f"{place}: more than one column is named {', '.join(repeated)}. Rename one.")
    return names


def no_header(place: object, known: Collection[str]) -> InputError:
    return InputError(
        f"{place}: no header row in the first {HEADER_SEARCH_LINES} lines. "
        f"It should name columns such as {', '.join(list(known)[:8])}."
    )


def find_layout(
    path: Path, known: Collection[str], encoding: str | None, named: Collection[str] = ()
) -> Layout:
    lines = list(islice(lines_of(path, encoding), HEADER_SEARCH_LINES))

    def best_split(line: str) -> tuple[str, list[str]]:
        # A title in words must not outscore the header, so spaces separate only quoted headings.
        splits = (
            (separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
            for separator in (SEPARATORS if line.startswith('"') else SEPARATORS.rstrip(" "))
        )
        return max(splits, key=lambda split: (known_headings(split[1], known), len(split[1])))

    splits = list(map(best_split, lines))
    if (place := header_among([cells for _, cells in splits], known, named)) is None:
        raise no_header(path, known) if lines else InputError(f"{path}: the file is empty.")
    number, (separator, headings) = place + 1, splits[place]
    names = checked_names(f"{path}:{number}", headings)
    body = [row for row in csv.reader(lines[number:], delimiter=separator) if "".join(row).strip()]
    if len(lines) == HEADER_SEARCH_LINES:
        body = body[:-1]
    if body and all(len(row) == len(names) + 1 for row in body):
        if not any(row[-1].strip() for row in body):
            names = [*names, ""]
        elif len({row[0] for row in body}) == len(body):
            names = ["", *names]
    return Layout(separator, number, names, encoding)


def numbered_rows(path: Path, layout: Layout, *, quoted: bool = True) -> Iterator[tuple[int, list[str]]]:
    """Every row below the header, with the line that it starts on."""
    reader = csv.reader(
        islice(lines_of(path, layout.encoding), layout.header_line, None),
        delimiter=layout.separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=layout.separator != " ",
        strict=True,
    )
    line = layout.header_line + 1
    try:
        for row in reader:
            yield line, row
            line = layout.header_line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}:{line}: a quotation mark is out of place ({error}). "
            'Put the whole field in quotes and double those inside it: "a ""b"" c".'
        ) from error


def wrong_width(path: Path, line: int, row: Sequence[str], layout: Layout) -> str:
    return (
        f"{path}:{line}: {len(row)} field{'s' * (len(row) != 1)}, where the header has {len(layout.names)}. "
        f"A field that holds {layout.separator!r} or a line break needs quotes."
    )


def require_columns(place: object, names: Collection[str], required: Iterable[str]) -> None:
    missing = [name for name in required if name not in names]
    if missing:
        raise InputError(f"{place}: no column {', '.join(missing)}. It has {', '.join(filter(None, names))}.")


def records(
    path: Path, required: Collection[str], may_break: str | None = None, encoding: str | None = ALWAYS_UTF8
) -> Iterator[tuple[int, dict[str, str]]]:
    """Rows by column name, with their lines, from a published table. With tabs, these quote all or nothing.

    The column `may_break` holds line breaks that are not quoted.
    """
    layout = find_layout(path, required, encoding)
    require_columns(f"{path}:{layout.header_line}", layout.names, required)
    quoted = layout.separator != "\t" or next(
        islice(lines_of(path, layout.encoding), layout.header_line - 1, None)
    ).startswith('"')
    breaking = layout.names.index(may_break) if may_break in layout.names else None
    problems = []
    start, pending = 0, list[str]()
    for line, row in numbered_rows(path, layout, quoted=quoted):
        if not "".join(row).strip():
            continue
        if pending:
            line, row = start, [*pending[:-1], f"{pending[-1]} {row[0]}", *row[1:]]
        start, pending = line, (row if len(row) - 1 == breaking else [])
        if len(row) == len(layout.names):
            yield line, {name: cell.strip() for name, cell in zip(layout.names, row, strict=True) if name}
        elif not pending:
            problems.append(wrong_width(path, line, row, layout))
    if pending:
        problems.append(wrong_width(path, start, pending, layout))
    if problems or not start:
        raise InputError(problems or f"{path}: there are no rows below the header.")
