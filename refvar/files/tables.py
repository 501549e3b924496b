"""Delimited files, workbooks, Parquet and tables in memory, as batches of rows with tidy column names."""

import os
import unicodedata
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from refvar.errors import InputError, RefvarError
from refvar.files import delimited
from refvar.files.text import (
    MAX_LINE_LENGTH,
    codec_of,
    is_gzipped,
    lines_of,
    open_bytes,
    plain_suffix,
    reading,
)

SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".parquet")
# The number of rows that DuckDB stores together.
ROW_GROUP = 122_880
BLOCK_BYTES = 8 << 20
BATCH_ROWS = 8 * ROW_GROUP
BATCH_BYTES = 128 << 20
MAX_WORKBOOK_BYTES = 200_000_000
MAX_WORKBOOK_CELLS = 5_000_000
MAX_PROBLEMS = 100
LAZY_FRAMES = "A lazy frame needs collect() first."


InMemory: TypeAlias = pd.DataFrame | pa.Table


class ArrowStream(Protocol):
    """Such as a Polars frame, an Arrow table or a DuckDB relation."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


def in_memory(given: Any) -> InMemory | None:
    """None if it is no table. A stream is read at once, since it may be a query on refvar's own connection."""
    if isinstance(given, pd.DataFrame):
        return given
    if not hasattr(given, "__arrow_c_stream__"):
        return None
    try:
        return pa.RecordBatchReader.from_stream(given).read_all()
    except Exception as error:
        raise InputError(f"Cannot read the {type(given).__name__} as a table: {error}") from error


def paths_of(given: Any) -> list[Path]:
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str | Mapping) else [given]
    for name in names:
        if not isinstance(name, str | os.PathLike):
            raise RefvarError(f"Give paths, or one table, and not a {type(name).__name__}. {LAZY_FRAMES}")
    return [Path(name).expanduser() for name in names]


@dataclass(frozen=True)
class TableFile:
    """`locate` turns a row's number, from 1 in the order of `batches`, into `file:line`."""

    name: str
    columns: list[str]
    batches: Callable[[], Iterator[pa.Table]]
    locate: Callable[[int], str]
    has_decimal_commas: bool = False
    # Whether a column without a heading, which is not read, holds anything. The first may be R's row names.
    has_unread_cells: Callable[[], bool] = bool

    def full_batches(self) -> Iterator[pa.Table]:
        """Batches of whole row groups, which DuckDB can store without regrouping them."""
        waiting: list[pa.Table] = []
        for batch in self.batches():
            waiting.append(batch)
            if sum(map(len, waiting)) >= BATCH_ROWS or sum(part.nbytes for part in waiting) >= BATCH_BYTES:
                rows = pa.concat_tables(waiting)
                whole = len(rows) // ROW_GROUP * ROW_GROUP or len(rows)
                yield rows[:whole]
                waiting = [rows[whole:]]
        if sum(map(len, waiting)):
            yield pa.concat_tables(waiting)

    def frame(self) -> pd.DataFrame:
        """The whole table as stripped text, '' where empty, indexed by row number. Empty rows are left out."""
        schema = pa.schema(dict.fromkeys(self.columns, pa.string()))
        frame = pa.concat_tables(
            [schema.empty_table(), *(b.cast(schema) for b in self.batches())]
        ).to_pandas()
        frame = frame.fillna("").astype(str).apply(lambda column: column.str.strip())
        frame.index += 1
        return frame[(frame != "").any(axis=1)]


def _composed(table: pa.Table) -> pa.Table:
    """An accented letter can be stored as one character or as two. It becomes one."""
    for number, column in enumerate(table.columns):
        is_coded = pa.types.is_dictionary(column.type)
        if not all(
            pc.all(pc.string_is_ascii(chunk.dictionary if is_coded else chunk), min_count=0).as_py()
            for chunk in column.chunks
        ):
            coded = column.cast(pa.string()).combine_chunks().dictionary_encode()
            texts = pa.array(
                [unicodedata.normalize("NFC", text) for text in coded.dictionary.to_pylist()], pa.string()
            )
            column = texts.take(coded.indices)
        table = table.set_column(number, table.column_names[number], column)
    return table


def _named(table: pa.Table | pa.RecordBatch, names: Sequence[str]) -> pa.Table:
    return pa.table({name: column for name, column in zip(names, table.columns, strict=True) if name})


def _is_plain(path: Path) -> bool:
    """Whether the file has neither a quotation mark nor a line that may be too long."""
    since_break = 0
    with reading(path), open_bytes(path) as file:
        while block := file.read(MAX_LINE_LENGTH // 4):
            since_break = 0 if b"\n" in block else since_break + len(block)
            if b'"' in block or since_break >= MAX_LINE_LENGTH // 2:
                return False
    return True


def _check_rows(path: Path, layout: delimited.Layout) -> None:
    """Arrow's reader is fast, but lenient about quotes and blind to line numbers."""

    def problems() -> Iterator[str]:
        for line, row in delimited.numbered_rows(path, layout):
            text = "".join(row)
            if len(row) != len(layout.names) and text.strip():
                yield delimited.wrong_width(path, line, row, layout)
            elif "\n" in text and layout.separator != " " and any(map(layout.looks_like_rows, row)):
                yield (
                    f"{path}:{line}: a quotation mark opens a field that runs over the following rows. "
                    'Write a quotation mark that is text as """".'
                )

    if found := list(islice(problems(), MAX_PROBLEMS)):
        raise InputError(found)


def _any_without_heading(names: list[str], rows: Iterable[list[str]]) -> bool:
    return any(
        cell.strip() and not name for row in rows for name, cell in zip(names[1:], row[1:], strict=False)
    )


def _delimited(path: Path, known: Collection[str], named: Collection[str], encoding: str | None) -> TableFile:
    layout = delimited.find_layout(path, known, encoding, named)
    # Arrow reads UTF-8 itself, with or without a byte-order mark, and has Python decode the rest.
    codec = codec_of(encoding).removesuffix("-sig")
    if codec != "utf-8" or not _is_plain(path):
        _check_rows(path, layout)
    positions = [str(number) for number in range(len(layout.names))]

    def skip_if_empty(row: pyarrow.csv.InvalidRow) -> str:
        return "error" if row.text.strip(f' \t"{layout.separator}') else "skip"

    def batches() -> Iterator[pa.Table]:
        if len(list(islice(lines_of(path, encoding), layout.header_line + 1))) == layout.header_line:
            return
        try:
            for batch in pyarrow.csv.open_csv(
                pa.input_stream(str(path), compression="gzip" if is_gzipped(path) else None),
                pyarrow.csv.ReadOptions(
                    skip_rows=layout.header_line,
                    column_names=positions,
                    block_size=BLOCK_BYTES,
                    encoding=codec,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=layout.separator, newlines_in_values=True, invalid_row_handler=skip_if_empty
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(positions, pa.string())),
            ):
                yield _named(batch, layout.names)
        except pa.ArrowInvalid as error:
            _check_rows(path, layout)
            raise InputError(f"{path}: {error}") from error

    def locate(number: int) -> str:
        lines = (line for line, row in delimited.numbered_rows(path, layout) if len(row) == len(layout.names))
        return f"{path}:{next(islice(lines, number - 1, None), '?')}"

    def has_unread_cells() -> bool:
        return _any_without_heading(layout.names, (row for _, row in delimited.numbered_rows(path, layout)))

    names = list(filter(None, layout.names))
    return TableFile(str(path), names, batches, locate, layout.separator == ";", has_unread_cells)


def with_points(column: pd.Series, missing: Collection[str]) -> pd.Series:
    """A column of numbers with decimal commas."""
    is_number = column.str.fullmatch(r"[-+]?[0-9]+(,[0-9]+)?") | column.isin(missing)
    return column.str.replace(",", ".") if is_number.all() else column


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, int | float) and not isinstance(value, bool) and value == int(value):
        # A format such as 0000 is how a spreadsheet keeps the zeros of an id.
        return str(int(value)).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)
    return "" if value is None else str(value)


def _sheet_text(sheet: Any, formulas: Any) -> list[list[str]]:
    rows = [list(map(_cell_text, row)) for row in sheet.iter_rows()]
    for cell in (cell for row in formulas.iter_rows() for cell in row if cell.data_type == "f"):
        # A formula that was never calculated must not pass for an empty cell. Empty text has another type.
        if sheet[cell.coordinate].value is None and sheet[cell.coordinate].data_type == "n":
            rows[cell.row - 1][cell.column - 1] = str(cell.value)
    for merged in sheet.merged_cells.ranges:
        for row in rows[merged.min_row : merged.max_row]:
            row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    return rows


def _sheets(path: Path) -> dict[str, list[list[str]]]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(f"{path}: unpacks to over {MAX_WORKBOOK_BYTES:,} bytes. Save it as CSV.")
        with open(path, "rb") as file:
            sheets = openpyxl.load_workbook(file, data_only=True).worksheets
            if sum(sheet.max_row * sheet.max_column for sheet in sheets) > MAX_WORKBOOK_CELLS:
                raise InputError(
                    f"{path}: its sheets span over {MAX_WORKBOOK_CELLS:,} cells. Save it as CSV."
                )
            formulas = openpyxl.load_workbook(file, read_only=True)
            return {sheet.title: _sheet_text(sheet, formulas[sheet.title]) for sheet in sheets}
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise InputError(f"{path}: not a readable .xlsx workbook ({error}).") from error


def _workbook(path: Path, known: Collection[str], named: Collection[str], sheet: str | None) -> TableFile:
    with reading(path):
        sheets = _sheets(path)
    if sheet is not None and sheet not in sheets:
        raise InputError(f"{path}: no sheet named {sheet!r}. It has {', '.join(sheets)}.")
    headers = {
        title: delimited.header_among(rows[: delimited.HEADER_SEARCH_LINES], known, named)
        for title, rows in sheets.items()
        if sheet in (None, title)
    }
    titles = [title for title, found in headers.items() if found is not None]
    if len(titles) != 1:
        several = InputError(
            f"{path}: the sheets {', '.join(titles)} all hold tables. Keep one, or load one with --sheet."
        )
        raise several if titles else delimited.no_header(path, known)
    header = headers[titles[0]] or 0
    headings, *body = sheets[titles[0]][header:]
    names = delimited.checked_names(f"{path}:{header + 1}", headings)
    columns = {name: [row[i] if i < len(row) else "" for row in body] for i, name in enumerate(names) if name}
    table = pa.table(columns, pa.schema(dict.fromkeys(columns, pa.string())))
    return TableFile(
        str(path),
        list(columns),
        lambda: iter([table]),
        lambda row: f"{path}:{header + 1 + row}",
        has_unread_cells=lambda: _any_without_heading(names, body),
    )


def _as_text(table: pa.Table, origin: str) -> pa.Table:
    """Numbers become their shortest text, so the id 20.0 is 20."""
    for number, field in enumerate(table.schema):
        values = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        if pa.types.is_nested(values):
            as_text = pa.array(
                [str(cell) if cell else None for cell in table[number].to_pylist()], pa.string()
            )
            table = table.set_column(number, field.name, as_text)
        elif not (pa.types.is_string(values) or pa.types.is_large_string(values)):
            try:
                column = table[number]
                if pa.types.is_dictionary(field.type):
                    # Polars' categories are string views, which Arrow can convert but not look up.
                    column = column.cast(pa.dictionary(field.type.index_type, pa.string()))
                elif pa.types.is_floating(values):
                    column = pc.if_else(pc.is_nan(column), None, column)
                table = table.set_column(number, field.name, column.cast(pa.string()))
            except pa.ArrowException as error:
                raise InputError(f"{origin}: column {field.name} cannot be read as text: {error}") from error
    return table


def _without_index(headings: list[str]) -> list[str]:
    return ["" if name.startswith("__index_level_") else name for name in headings]


def _parquet(path: Path) -> TableFile:
    def opened() -> pyarrow.parquet.ParquetFile:
        try:
            with reading(path):
                return pyarrow.parquet.ParquetFile(path)
        except pa.ArrowException as error:
            raise InputError(f"{path}: not a Parquet file ({error}).") from error

    names = delimited.checked_names(str(path), _without_index(opened().schema_arrow.names))

    def batches() -> Iterator[pa.Table]:
        with reading(path):
            for batch in opened().iter_batches(BATCH_ROWS):
                yield _as_text(_named(batch, names), str(path))

    return TableFile(str(path), list(filter(None, names)), batches, lambda row: f"{path}, row {row}")


def _table_in_memory(given: InMemory) -> TableFile:
    if isinstance(given, pd.DataFrame):
        frame = given.reset_index([name for name in given.index.names if name and name not in given.columns])
        headings, what = list(map(str, frame.columns)), "DataFrame"
        columns = [
            pa.array(v.astype("string") if v.dtype == object else v, from_pandas=True)
            for _, v in frame.items()
        ]
    else:
        headings, columns, what = _without_index(given.column_names), given.columns, "table"
    names = delimited.checked_names(f"The {what}", headings)
    table = _as_text(
        pa.table({name: c for name, c in zip(names, columns, strict=True) if name}), f"The {what}"
    )
    return TableFile(
        f"The {what}", table.column_names, lambda: iter([table]), lambda row: f"{what} row {row}"
    )


def _opened(
    table: Path | InMemory,
    known: Collection[str],
    named: Collection[str],
    sheet: str | None,
    encoding: str | None,
) -> TableFile:
    if not isinstance(table, Path):
        return _table_in_memory(table)
    suffix = plain_suffix(table)
    if suffix in (".xls", ".ods", ".numbers"):
        raise InputError(f"{table}: save it as .xlsx or .csv.")
    if suffix == ".xlsx":
        return _workbook(table, known, named, sheet)
    return _parquet(table) if suffix == ".parquet" else _delimited(table, known, named, encoding)


def open_table(
    table: Path | InMemory,
    known: Collection[str],
    sheet: str | None = None,
    *,
    encoding: str | None,
    named: Collection[str] = (),
) -> TableFile:
    """`known` are column names that mark the header row, and `named` those among them that the user gave."""
    found = _opened(table, known, named, sheet, encoding)
    return replace(found, batches=lambda: map(_composed, found.batches()))
