"""Writes a corpus's mentions to a spreadsheet, and reads corrections and codes back from it."""

import hashlib
import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from refvar.columns import ANNOTATIONS, ATTRIBUTES, MEASURE_NAMES, MENTION_COLUMNS, MISSING
from refvar.db.amending import count_again, derive_again, settings_of
from refvar.db.borrowing import Borrowing
from refvar.db.connection import Store
from refvar.db.corrections import FIELDS, apply_corrections, code_names, with_anchors
from refvar.db.forms import Labels, folded, own_labels
from refvar.errors import InputError, RefvarError
from refvar.features.installing import changing_sources
from refvar.features.source_columns import SourceColumns
from refvar.files.delimited import require_columns
from refvar.files.formats import Table, without_formula_guard
from refvar.files.outputs import write_text
from refvar.files.tables import MAX_PROBLEMS, open_table
from refvar.labels.review import BLANKS, write_workbook
from refvar.resources import sql_text

log = logging.getLogger("refvar")

Row = dict[str, Any]
# For reading only.
CONTEXT = ("mention", "document", "sentence", "entity", "left_context", "text", "right_context")
TAKEN = {
    *ATTRIBUTES,
    *MENTION_COLUMNS,
    *MEASURE_NAMES,
    *(one.name for one in ANNOTATIONS),
    "source",
    "category",
}
MAX_ROWS = 100_000


def _cell(value: Any) -> str:
    return "" if value is None else BLANKS.sub(" ", without_formula_guard(str(value))).strip()


def _digest(cells: Row) -> str:
    """Of a row's editable cells. The id ends in it, so that a row that was not touched changes nothing."""
    filled = sorted((name, _cell(value)) for name, value in cells.items() if _cell(value))
    return hashlib.sha256(json.dumps(filled).encode()).hexdigest()[:6]


class CorpusReview:
    def __init__(self, store: Store, source: str) -> None:
        self.store, self.source, settings = store, source, settings_of(store, source)
        if store.value("SELECT origin FROM source_records WHERE source = ?", [source]) != "user":
            raise RefvarError(
                f"{source} is built in, and stays as it was published. Load a copy to correct it."
            )
        if settings.get("is_older") or ("derived" not in settings and "joined" not in settings):
            raise RefvarError(
                f"{source} was stored by an earlier release. Load it again with --replace to correct it."
            )
        self.labels = Labels(store, settings.get("labels"), own_labels(store, source))
        self._read_mentions()

    def _read_mentions(self) -> None:
        self.codes = code_names(self.store, self.source)
        with with_anchors(self.store, self.source):
            rows = Table(*self.store.columns_and_rows(sql_text("corrections/sheet"), {"source": self.source}))
        self.mentions = {row["anchor"]: row for row in rows.records()}

    def _editable(self, mention: Row) -> Row:
        return {name: mention[name] for name in FIELDS} | {
            name: (mention["extra"] or {}).get(name) for name in self.codes
        }

    def _value(self, name: str, typed: str) -> str | None:
        """It raises ValueError for what is no value of that column."""
        if name == "form":
            if not (form := self.labels.fine_form_of(typed)):
                raise ValueError(f"unknown form {typed!r}. Accepted: {', '.join(self.labels.fine_forms)}")
            return form
        if name == "excluded":
            return (
                None
                if folded(typed) in ("", "no", "n", "false", "0", "na")
                else "excluded"
                if folded(typed) in ("yes", "y", "true", "1", "x")
                else folded(typed)
            )
        if name in FIELDS:
            roles = (
                {mention["grammatical_role"] for mention in self.mentions.values()}
                if name != "animacy"
                else set()
            )
            if not (
                value := folded(typed) if folded(typed) in roles else self.labels.feature_value(name, typed)
            ):
                raise ValueError(
                    f"unknown {name} {typed!r}. Accepted: {', '.join(sorted({*self.labels.accepted(name), *roles}))}"
                )
            return value
        return None if typed in MISSING else typed.lower() if typed.lower() in ("true", "false") else typed

    def _changes_of(self, row: Row, editable: list[str]) -> Iterator[tuple[str, str, str | None]]:
        anchor, _, digest = row["id"].lower().partition("-")
        cells = {name: _cell(row[name]) for name in editable}
        if digest == _digest(cells) and anchor not in self.mentions:
            return
        if (mention := self.mentions.get(anchor)) is None:
            raise ValueError(f"the id {row['id']!r} is no mention of {self.source} now. Write a new file")
        text, words = _cell(row.get("text")), _cell(mention["text"])
        if (
            "text" in row
            and any(map(str.isalpha, words))
            and not any(map(str.isdigit, words))
            and text.casefold() != words[:1000].strip().casefold()
        ):
            raise ValueError(
                f"the id belongs to {words!r}, not {text!r}. Sort whole rows, and leave the text as it is"
            )
        current = self._editable(mention)
        if digest == _digest(cells) and digest == _digest(current):
            return
        for name, typed in cells.items() if digest != _digest(cells) else ():
            if typed != _cell(current.get(name)) and (value := self._value(name, typed)) != current.get(name):
                yield anchor, name, value

    def changes_in(self, path: Path, encoding: str | None) -> dict[tuple[str, str], str | None]:
        """By anchor and column: what differs from the database, in the rows that were edited."""
        table = open_table(path, ["id", *FIELDS, *CONTEXT], encoding=encoding)
        require_columns(path, table.columns, ["id", *FIELDS])
        editable = [name for name in table.columns if name not in ("id", *CONTEXT)]
        own = self.store.column("SELECT name FROM source_columns WHERE source = ?", [self.source])
        for name in editable:
            if name not in (*FIELDS, *self.codes) and name in {*TAKEN, *own}:
                raise InputError(
                    f"{path}: {self.source} already has a column {name}. Give your codes another heading."
                )
        changes: dict[tuple[str, str], str | None] = {}
        problems: list[str] = []
        frame = table.frame()
        for number, row in zip(frame.index, frame.to_dict("records"), strict=True):
            try:
                for anchor, name, value in self._changes_of(row, editable):
                    if changes.setdefault((anchor, name), value) != value:
                        raise ValueError(f"an earlier row gives this mention another {name}. Keep one")
                    if name == "excluded" and not (value or row["form"]):
                        raise ValueError("a mention that is not excluded needs a form")
            except ValueError as problem:
                if len(problems) < MAX_PROBLEMS:
                    problems.append(f"{table.locate(number)}: {problem}.")
        if problems:
            raise InputError(problems)
        return changes

    def correct(
        self, changes: dict[tuple[str, str], str | None], reviewer: str | None, *, undo: bool
    ) -> None:
        """A change back to the loaded value removes the correction."""
        store, source = self.store, self.source
        rows = [
            (
                source,
                anchor,
                name,
                value,
                one["loaded"].get(name) if name in FIELDS else None,
                reviewer,
                one["document"],
                one["text"],
            )
            for (anchor, name), value in changes.items()
            for one in [self.mentions[anchor]]
        ]
        names = ["source", "anchor", "name", "value", "original", "reviewer", "document", "text"]
        with (
            changing_sources(store),
            store.registered("changes", pd.DataFrame(rows, columns=names, dtype="string")),
        ):
            borrowing = Borrowing(store, source)
            replaced = "TRUE" if undo else "(anchor, name) IN (SELECT (anchor, name) FROM changes)"
            store.execute(f"DELETE FROM correction_records WHERE source = ? AND {replaced}", [source])
            store.execute(
                "INSERT INTO correction_records BY NAME FROM changes WHERE value IS DISTINCT FROM original"
            )
            apply_corrections(store, source)
            derive_again(store, source)
            count_again(store, source)
            notices = borrowing.follow([])
        for notice in notices:
            log.warning("%s", notice)
        self._read_mentions()

    def write(self, path: Path, where: str | None, encoding: str | None) -> int:
        if path.exists() and path.stat().st_size:
            try:
                unread = (
                    f"It has {len(found)} changes that are not in the database."
                    if (found := self.changes_in(path, encoding))
                    else ""
                )
            except InputError as error:
                unread = str(error)
            if unread:
                raise RefvarError(
                    f"{path} may hold work that has not been read. Give --read, or choose another file.\n{unread}"
                )
        columns = SourceColumns(self.store, self.source, where)
        query = columns.filled(
            "SELECT id FROM observations WHERE source = $source AND meets", meets=columns.condition()
        )
        wanted = set(self.store.column(query, {"source": self.source}))
        if not 0 < len(wanted) <= MAX_ROWS:
            raise RefvarError(
                f"That is {len(wanted):,} mentions, and a review takes 1 to {MAX_ROWS:,}. Choose them with --where."
            )
        rows = [
            [
                f"{anchor}-{_digest(cells)}",
                *(
                    BLANKS.sub(" ", value)[:1000] if isinstance(value, str) else value
                    for value in (*map(mention.get, CONTEXT), *cells.values())
                ),
            ]
            for anchor, mention in self.mentions.items()
            if mention["mention"] in wanted and (cells := self._editable(mention))
        ]
        table = Table(["id", *CONTEXT, *FIELDS, *self.codes], rows)
        if path.suffix.lower() == ".csv":
            # The byte-order mark is what makes Excel read the file as UTF-8.
            write_text(path, table.csv(), "utf-8-sig")
        else:
            write_workbook(table, path, "form", [form for form in self.labels.fine_forms if " " not in form])
        return len(rows)


def review_corpus(
    store: Store,
    source: str,
    out: str | Path | None,
    read: str | Path | None,
    where: str | None,
    undo: bool,
    reviewer: str | None,
    encoding: str | None,
) -> pd.DataFrame:
    """Undo or read corrections, or write the spreadsheet, or do one after the other. Counts the corrections."""
    if undo and read is not None:
        raise RefvarError("Give --undo or --read, not both.")
    review = CorpusReview(store, source)
    if undo or read is not None:
        changes = {} if read is None else review.changes_in(Path(read).expanduser(), encoding)
        if changes or undo:
            review.correct(changes, reviewer, undo=undo)
        log.info("Undid every correction." if undo else f"Read {len(changes):,} changes.")
    if out is not None or (read is None and not undo):
        path = Path(out or "review.xlsx").expanduser()
        log.info("Wrote %s mentions to %s.", f"{review.write(path, where, encoding):,}", path)
    return store.frame(
        "SELECT corrected_column, is_applied, count(*) AS n FROM corrections WHERE source = ?"
        " GROUP BY ALL ORDER BY ALL",
        [source],
    )
