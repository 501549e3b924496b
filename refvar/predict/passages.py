"""Gives a source's texts to a language model, with every mention of the referent blanked."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from refvar.columns import GAP
from refvar.db.connection import Store, with_values
from refvar.errors import RefvarError
from refvar.labels.texts import split_subject_line
from refvar.maths.divergence import Floats
from refvar.predict.language.passage import MEASURES, Passage
from refvar.predict.language.scores import LanguageModel
from refvar.resources import sql_text


class _Part(NamedTuple):
    """A row of passages.sql."""

    passage: int
    is_own: bool
    has_blanks: bool
    subject_line: str | None
    text: str
    gaps: list[dict[str, Any]]


def _assembled(parts: Iterable[_Part]) -> tuple[Passage, dict[str, int]]:
    """The passage, and which of its gaps each id has. Mentions that overlap share one."""
    pieces, gap_of, subject_line = [""], {}, ""
    for part in parts:
        spans = [(gap["start"], gap["end"], gap["id"] if part.is_own else None) for gap in part.gaps]
        if part.has_blanks:
            # A gap that was shown may have no slot.
            spans += [(*blank.span(), None) for blank in re.finditer(GAP, part.text)]
        pieces[-1] += " " if pieces != [""] else ""
        read_to, subject_line = 0, part.subject_line or ""
        for start, end, key in sorted(spans, key=lambda span: span[:2]):
            if start >= read_to:
                pieces[-1:] = [pieces[-1] + part.text[read_to:start], ""]
            read_to = max(read_to, end)
            if key is not None:
                gap_of[key] = len(pieces) - 2
        pieces[-1] += part.text[read_to:]
    return Passage(tuple(pieces), *split_subject_line(subject_line)), gap_of


def passages_of(store: Store, source: str) -> list[tuple[Passage, dict[str, int]]]:
    placed, passages = (sql_text(f"predict/{name}") for name in ("placed_in_source", "passages"))
    rows = store.rows(
        with_values(
            f"WITH placed AS ({placed}) FROM ({passages})", {"source": source, "batch": 0, "batches": 1}
        )
    )
    return [_assembled(parts) for _, parts in groupby(map(_Part._make, rows), lambda part: part.passage)]


def measures_in_source(store: Store, source: str, model: LanguageModel, ids: pd.Series) -> Floats:
    """A row of MEASURES for each of `ids`. It is unknown for one that has no place in a text."""
    row_of = {key: row for row, key in enumerate(ids)}
    wanted = [
        (passage, gaps) for passage, gaps in passages_of(store, source) if not row_of.keys().isdisjoint(gaps)
    ]
    if not wanted:
        raise RefvarError(
            f"{source} has no text for a language model to read. "
            "The built-in sources get theirs from `refvar init --data DIR`."
        )
    measures = np.full((len(ids), len(MEASURES)), np.nan)
    for (_, gaps), read in zip(wanted, model.measures([passage for passage, _ in wanted]), strict=True):
        for key, gap in gaps.items():
            if key in row_of:
                measures[row_of[key]] = read[gap]
    return measures
