"""A caller's own text with gaps, and its cues. They come from the same query as those of a loaded source."""

import logging
import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from refvar.columns import GAP
from refvar.db.connection import plain_errors, with_values
from refvar.db.forms import folded
from refvar.errors import RefvarError
from refvar.labels.referent import Referent
from refvar.labels.texts import split_subject_line
from refvar.predict.cues import CUE_COLUMNS, cue_query
from refvar.predict.language.passage import Passage
from refvar.predict.language.scores import LanguageModel, as_cues

log = logging.getLogger("refvar")

MAX_CHARACTERS = 200_000
MAX_GAPS = 2_000
_GAP_AS_TYPED = re.compile(r"_{3,}")
_POSSESSIVE_MARKER = re.compile(r"\A ?['\u2019]s\b")
# What follows a name without being its head: Apollo 12, Ada Lovelace (mathematician).
_AFTER_A_NAME = re.compile(r"\s+\d\S*|\s*\([^()]*\)")
_GIVEN = "STRUCT(text TEXT, subject TEXT, animacy TEXT, starts INTEGER[], roles TEXT[])[]"
_NUMPY_TYPES = {"DOUBLE": float, "BOOLEAN": bool}


def _stated(what: str, given: Any) -> str:
    """A table's empty cell is not stated, like None."""
    if isinstance(given, str):
        return given.strip()
    if pd.isna(given) is True:
        return ""
    raise RefvarError(f"{what} must be a string or None, not {given!r}.")


def _label(what: str, given: Any) -> str | None:
    label = folded(_stated(what, given))
    return None if label in ("", "unknown") else label


@dataclass(frozen=True)
class GappedText:
    # The text before each gap, and then after the last, as it was given.
    pieces: tuple[str, ...]
    subject_line: str
    roles: tuple[str | None, ...]
    animacy: str | None

    @classmethod
    def of(
        cls,
        text: str,
        subject: str | None,
        roles: str | Sequence[str | None] | None,
        animacy: str | None,
    ) -> "GappedText":
        if not isinstance(text, str):
            raise RefvarError(
                f"Give one text as a string, with {GAP} for each gap, not a {type(text).__name__}."
            )
        if len(text) > MAX_CHARACTERS:
            raise RefvarError(
                f"A text may have {MAX_CHARACTERS:,} characters. Load a longer one as a corpus."
            )
        pieces = tuple(_GAP_AS_TYPED.split(text))
        gaps = len(pieces) - 1
        if not 0 < gaps <= MAX_GAPS:
            raise RefvarError(
                f"The text has {gaps:,} gaps, and needs 1 to {MAX_GAPS:,}. Write {GAP} for each reference."
            )
        each = list(roles) if roles is not None and pd.api.types.is_list_like(roles) else [roles] * gaps
        if len(each) != gaps:
            raise RefvarError(
                f"The text has {gaps} gaps, and roles has {len(each)}. Give None for an unknown role."
            )
        labels = tuple(_label("A role", role) for role in each)
        # A possessive gap stands for its marker too.
        after = (
            _POSSESSIVE_MARKER.sub("", piece) if role == "possessive" else piece
            for role, piece in zip(labels, pieces[1:], strict=True)
        )
        return cls((pieces[0], *after), _stated("The subject", subject), labels, _label("animacy", animacy))

    @property
    def plain(self) -> str:
        """As a loaded text would be stored."""
        return re.sub(r"\r\n?", "\n", GAP.join(self.pieces)).replace("\0", " ")

    @property
    def subject(self) -> str:
        return split_subject_line(self.subject_line)[0]

    def seems_named(self) -> bool:
        """Without a subject, it is taken to have a name, as most that the model learnt from do."""
        name = _AFTER_A_NAME.sub("", self.subject)
        if not name or Referent(name, "", "", self.plain).is_named:
            return True
        log.warning(
            "%r does not look like a name, so no gap gets name. To settle it, give has_name.", self.subject
        )
        return False

    def warn_of_unblanked_subject(self) -> None:
        if self.subject and re.search(rf"(?<!\w){re.escape(self.subject)}(?!\w)", self.plain, re.IGNORECASE):
            log.warning(
                "The text has %r outside a gap. Only gaps count as references, so write %s for the earlier ones too.",
                *(self.subject, GAP),
            )


class _CueQuery(threading.local):
    """Planning it takes several times as long as running it, so each thread does that once.

    DuckDB plans again for every parameter and every table, so the texts come in through a function.
    """

    def __init__(self) -> None:
        given = self._given = list[dict[str, Any]]()
        self._connection = duckdb.connect(":memory:", config={"threads": 1})
        self._connection.create_function(
            "given_texts", lambda: given, [], duckdb.sqltype(_GIVEN), side_effects=True
        )
        query = with_values(cue_query("placed_in_text"), {"blind": True})
        self._connection.execute(
            f"PREPARE cues AS {query} SELECT ends_text, {CUE_COLUMNS} FROM cues ORDER BY text_number, place"
        )

    def __call__(self, given: list[dict[str, Any]]) -> dict[str, Any]:
        self._given[:] = given
        with plain_errors():
            result = self._connection.execute("EXECUTE cues")
            columns = zip(result.description, zip(*result.fetchall(), strict=True), strict=True)
        return {
            name: np.array(values, _NUMPY_TYPES.get(str(kind), object))
            for (name, kind, *_), values in columns
        }


_cue_query = cache(_CueQuery)


def cues_of(texts: Sequence[GappedText], language_model: LanguageModel | None) -> dict[str, Any]:
    """A row for each gap of each text, a column for each cue, and `ends_text`."""
    cues = _cue_query()(
        [
            {
                "text": text.plain,
                "subject": text.subject_line or None,
                "animacy": text.animacy,
                "starts": [gap.start() for gap in re.finditer(GAP, text.plain)],
                "roles": list(text.roles),
            }
            for text in texts
        ]
    )
    if language_model:
        passages = [
            Passage(tuple(text.plain.split(GAP)), *split_subject_line(text.subject_line)) for text in texts
        ]
        cues |= as_cues(np.vstack(language_model.measures(passages)), cues["seen_animacy"])
    return cues
