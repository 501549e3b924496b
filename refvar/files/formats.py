"""A table as text, CSV, JSON, Markdown, LaTeX or HTML. Text from a corpus stays text in each."""

import csv
import html
import io
import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal, localcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from refvar.errors import RefvarError, check_choice
from refvar.files.outputs import replacing, write_text

if TYPE_CHECKING:
    import pandas as pd

MAX_CELL_WIDTH = 160
# What a spreadsheet would run as a formula; a signed number or a lone dash is safe.
FORMULA = re.compile(r"[\t\r]|\s*(?:[=@]|[+-](?![\d.]*$))")
LATEX_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After a row's \\ these would be read as its arguments.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "\n": " ",
    "\r": " ",
}

PIECE_ROWS = 20_000


def latex_text(text: str) -> str:
    return text.translate(str.maketrans(LATEX_ESCAPES))


def markdown_text(text: str) -> str:
    return re.sub(
        r"([\\`*\[\]<>|&#~$]|\b_+|_+\b)", lambda m: "\\" + "\\".join(m[0]), re.sub(r"[\r\n]+", " ", text)
    )


def _is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _shown_within(value: Any, digits: int | None) -> str:
    return "NULL" if value is None else repr(value) if isinstance(value, str) else shown(value, digits)


def shown(value: Any, digits: int | None = 4) -> str:
    """A cell for people to read, unrounded if `digits` is None. A number is never shown as zero unless it is."""
    if _is_missing(value):
        return ""
    if isinstance(value, list | tuple):
        return f"[{', '.join(_shown_within(item, digits) for item in value)}]"
    if isinstance(value, dict):
        pairs = (f"{_shown_within(key, None)}: {_shown_within(item, digits)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    is_whole = isinstance(value, Decimal) and value.as_tuple().exponent == 0
    if digits is None or is_whole or not isinstance(value, float | Decimal):
        return str(value)
    if digits > 2 and 0 < abs(float(value)) < 0.5 / 10**digits:
        return f"{float(value):.1e}"
    # A DECIMAL is exact, so its halves go as in SQL's round().
    with localcontext(rounding=ROUND_HALF_UP):
        return f"{value:.{digits}f}"


def _for_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _for_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_for_json(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return float(value) if isinstance(value, Decimal) else value


def spreadsheet_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def without_formula_guard(cell: str) -> str:
    """Undoes `spreadsheet_text`."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell[1:]) else cell


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    digits: int = 4
    # Which columns to align as numbers, if they are text already.
    numeric: Sequence[bool] | None = None

    @classmethod
    def of(cls, frame: "pd.DataFrame", digits: int = 4) -> "Table":
        cells = frame.astype(object).where(frame.notna(), None)
        rows = [[v.tolist() if hasattr(v, "tolist") else v for v in row] for row in cells.to_numpy().tolist()]
        return cls([str(column) for column in frame.columns], rows, digits)

    def _numeric(self) -> list[bool]:
        if self.numeric is not None:
            return list(self.numeric)
        return [any(_is_number(row[i]) for row in self.rows) for i in range(len(self.columns))]

    def _cells(self, escape: Callable[[str], str]) -> list[list[str]]:
        return [[escape(shown(value, self.digits)) for value in row] for row in (self.columns, *self.rows)]

    def _unique_columns(self) -> Sequence[str]:
        if len(set(self.columns)) < len(self.columns):
            raise RefvarError("Two columns have one name, and this format would lose one. Rename it with AS.")
        return self.columns

    def text(self) -> str:
        from tabulate import tabulate

        def one_line(cell: str) -> str:
            cell = re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", cell)
            return cell if len(cell) <= MAX_CELL_WIDTH else f"{cell[: MAX_CELL_WIDTH - 3]}..."

        head, *body = self._cells(one_line)
        alignment = ["right" if numeric else "left" for numeric in self._numeric()] if body else None
        return tabulate(body, head, disable_numparse=True, colalign=alignment) + "\n"

    def csv(self) -> str:
        buffer = io.StringIO()
        # With this ending the writer also quotes a lone carriage return, which would start a new row.
        writer = csv.writer(buffer, lineterminator="\r\n")
        lines = []
        for row in (self.columns, *self.rows):
            writer.writerow([None if _is_missing(value) else spreadsheet_text(value) for value in row])
            lines.append(buffer.getvalue().removesuffix("\r\n") + "\n")
            buffer.seek(0)
            buffer.truncate()
        return "".join(lines)

    def records(self) -> list[dict[str, Any]]:
        columns = self._unique_columns()
        return [dict(zip(columns, row, strict=True)) for row in self.rows]

    def json(self) -> str:
        return json.dumps(_for_json(self.records()), ensure_ascii=False, indent=1, default=str) + "\n"

    def markdown(self) -> str:
        head, *body = self._cells(markdown_text)
        rule = ["---:" if numeric else "---" for numeric in self._numeric()]
        return "".join(f"| {' | '.join(row)} |\n" for row in (head, rule, *body))

    def latex(self) -> str:
        head, *body = (" & ".join(row) + " \\\\\n" for row in self._cells(latex_text))
        alignment = "".join("r" if numeric else "l" for numeric in self._numeric())
        return f"\\begin{{tabular}}{{{alignment}}}\n\\hline\n{head}\\hline\n{''.join(body)}\\hline\n\\end{{tabular}}\n"

    def html(self) -> str:
        classes = [' class="number"' if numeric else "" for numeric in self._numeric()]

        def line(tag: str, cells: list[str]) -> str:
            return f"<tr>{''.join(f'<{tag}{c}>{cell}</{tag}>' for c, cell in zip(classes, cells, strict=True))}</tr>\n"

        head, *body = self._cells(html.escape)
        rows = "".join(line("td", row) for row in body)
        return f"<table>\n<thead>{line('th', head)}</thead>\n<tbody>\n{rows}</tbody>\n</table>"

    def rendered(self, format: str) -> str:
        renderers = {
            "table": self.text,
            "csv": self.csv,
            "json": self.json,
            "md": self.markdown,
            "tex": self.latex,
        }
        check_choice("format", format, renderers)
        return renderers[format]()

    def write(self, path: Path, format: str | None = None) -> None:
        format = file_format(path, format)
        if format == "parquet":
            import pyarrow as pa
            import pyarrow.parquet

            columns = {name: [row[i] for row in self.rows] for i, name in enumerate(self._unique_columns())}
            for name, values in columns.items():
                if any(isinstance(value, dict) for value in values):
                    columns[name] = [
                        None if value is None else json.dumps(_for_json(value)) for value in values
                    ]
            with replacing(path) as temporary:
                pyarrow.parquet.write_table(pa.table(columns), temporary)
        else:
            write_text(path, self.rendered(format))


def file_format(path: Path, format: str | None) -> str:
    """The format that the file's ending names, or else the one asked for."""
    endings = {
        ".csv": "csv",
        ".json": "json",
        ".parquet": "parquet",
        ".md": "md",
        ".tex": "tex",
        ".txt": "table",
    }
    named = endings.get(path.suffix.lower())
    if named and format and named != format and named != "table":
        raise RefvarError(f"{path} names one format and --format {format} another. Leave --format out.")
    if not (format or named):
        raise RefvarError(f"Cannot tell the format of {path}. End its name in one of {', '.join(endings)}.")
    return str(format or named)


def rendered_pieces(frame: "pd.DataFrame", format: str) -> Iterator[str]:
    """CSV and JSON join up to one table. The formats that people read repeat their header."""
    for start in range(0, len(frame) or 1, PIECE_ROWS):
        text = Table.of(frame.iloc[start : start + PIECE_ROWS]).rendered(format)
        if format == "json" and start + PIECE_ROWS < len(frame):
            text = text.removesuffix("\n]\n") + ","
        if not start:
            yield text
        elif format in ("csv", "json"):
            yield text.removeprefix("[" if format == "json" else Table.of(frame.head(0)).csv())
        else:
            yield "\n" + text


def write_long(frame: "pd.DataFrame", path: Path, format: str) -> None:
    with replacing(path) as temporary:
        if format == "parquet":
            frame.to_parquet(temporary, index=False)
        else:
            with temporary.open("w", encoding="utf-8", newline="") as file:
                file.writelines(rendered_pieces(frame, format))
