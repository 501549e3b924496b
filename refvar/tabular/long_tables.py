"""Writes a long DataFrame a piece at a time, since its cells as Python objects would not fit in memory."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from refvar.outputs import replacing
from refvar.tabular.formats import Table

if TYPE_CHECKING:
    import pandas as pd

PIECE_ROWS = 20_000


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
