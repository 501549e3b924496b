"""Writes a corpus's mentions to a spreadsheet, and reads corrections and codes back from it."""

import hashlib
import json
import logging
import unicodedata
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
from refvar.files.tables import MAX_PROBLEMS, open_table, with_points
from refvar.labels.review import BLANKS, write_spreadsheet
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
YES, NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0", "na")
MAX_ROWS = 100_000


def _cell(value: Any) -> str:
    text = "" if value is None else unicodedata.normalize("NFC", str(value))
    return BLANKS.sub(" ", without_formula_guard(text)).strip()


def _digest(*parts: Any) -> str:
    """A row's id ends in that of each column and cell as written, which shows the cells that were edited."""
    return hashlib.sha256(json.dumps(list(map(_cell, parts))).encode()).hexdigest()[:6]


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
        self.entities = {(row["document"], row["entity"]) for row in self.mentions.values()}
        stored = self.store.rows(
            "SELECT anchor, name, sheet FROM correction_records WHERE source = ?", [self.source]
        )
        self.sheets = {(anchor, name): sheet for anchor, name, sheet in stored}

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
            if typed in MISSING or folded(typed) in NO:
                return None
            return "excluded" if folded(typed) in YES else folded(typed)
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

    def _check_identity(self, row: Row, mention: Row) -> None:
        """A spreadsheet may respell what looks like a number or a date, so only words are compared."""
        for name in ("text", "entity"):
            typed, stored = _cell(row.get(name)), _cell(mention[name])[:1000].strip()
            is_words = any(map(str.isalpha, stored)) and not any(map(str.isdigit, stored))
            is_another = name == "entity" and (mention["document"], typed) in self.entities
            if name in row and (is_words or is_another) and typed.casefold() != stored.casefold():
                raise ValueError(
                    f"the id belongs to the {name} {stored!r}, not {typed!r}. Sort whole rows. "
                    "A mention's text and entity can be changed only in the corpus's own files"
                )

    def _changes_of(self, row: Row, editable: list[str], sheet: str) -> Iterator[tuple[str, str, str | None]]:
        anchor, *written = row["id"].lower().split("-")
        cells = {name: _cell(row[name]) for name in editable}
        if (mention := self.mentions.get(anchor)) is None:
            if all(not typed or _digest(name, typed) in written for name, typed in cells.items()):
                return
            raise ValueError(f"the id {row['id']!r} is no mention of {self.source} now. Write a new file")
        self._check_identity(row, mention)
        current = self._editable(mention)
        for name, typed in cells.items():
            now, corrected_in = current.get(name), self.sheets.get((anchor, name))
            if typed == _cell(now) or (value := self._value(name, typed)) == now:
                continue
            if corrected_in != sheet and _digest(name, now) not in written:
                # The database has changed since the file was written, and not through this file.
                if not typed or _digest(name, typed) in written:
                    continue
                if corrected_in:
                    raise ValueError(f"another file has since made its {name} {now!r}. Write a new file")
            yield anchor, name, value

    def changes_in(self, path: Path, encoding: str | None) -> dict[tuple[str, str], str | None]:
        """By anchor and column: the edited cells that differ from the database."""
        table = open_table(path, ["id", *FIELDS, *CONTEXT], encoding=encoding)
        require_columns(path, table.columns, ["id", *FIELDS])
        if table.has_unread_cells():
            raise InputError(f"{path}: a column has no heading. Give it one, or empty it.")
        editable = [name for name in table.columns if name not in ("id", *CONTEXT)]
        own = self.store.column("SELECT name FROM source_columns WHERE source = ?", [self.source])
        for name in editable:
            if name not in (*FIELDS, *self.codes) and name in {*TAKEN, *own}:
                raise InputError(
                    f"{path}: {self.source} already has a column {name}. Give your codes another heading."
                )
        changes: dict[tuple[str, str], str | None] = {}
        problems: list[str] = []
        frame, sheet = table.frame(), _digest(path.resolve())
        if table.has_decimal_commas:
            frame[editable] = frame[editable].apply(with_points, missing=MISSING)
        for number, row in zip(frame.index, frame.to_dict("records"), strict=True):
            try:
                for anchor, name, value in self._changes_of(row, editable, sheet):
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
        self, changes: dict[tuple[str, str], str | None], reviewer: str | None, sheet: Path | None
    ) -> None:
        """A change back to the loaded value removes the correction. Without a sheet, all are removed."""
        store, source = self.store, self.source
        rows = [
            (
                source,
                anchor,
                name,
                value,
                one["loaded"].get(name) if name in FIELDS else None,
                reviewer,
                sheet and _digest(sheet.resolve()),
                one["document"],
                one["text"],
            )
            for (anchor, name), value in changes.items()
            for one in [self.mentions[anchor]]
        ]
        names = ["source", "anchor", "name", "value", "original", "reviewer", "sheet", "document", "text"]
        with (
            changing_sources(store),
            store.registered("changes", pd.DataFrame(rows, columns=names, dtype="string")),
        ):
            borrowing = Borrowing(store, source)
            replaced = "TRUE" if sheet is None else "(anchor, name) IN (SELECT (anchor, name) FROM changes)"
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
                "-".join([anchor, *(_digest(*cell) for cell in cells.items())]),
                *(
                    BLANKS.sub(" ", value)[:1000] if isinstance(value, str) else value
                    for value in (*map(mention.get, CONTEXT), *cells.values())
                ),
            ]
            for anchor, mention in self.mentions.items()
            if mention["mention"] in wanted and (cells := self._editable(mention))
        ]
        table = Table(["id", *CONTEXT, *FIELDS, *self.codes], rows)
        write_spreadsheet(table, path, "form", [form for form in self.labels.fine_forms if " " not in form])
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
        sheet = None if read is None else Path(read).expanduser()
        changes = review.changes_in(sheet, encoding) if sheet else {}
        if changes or undo:
            review.correct(changes, reviewer, sheet)
        log.info("Undid every correction." if undo else f"Read {len(changes):,} changes.")
    if out is not None or (read is None and not undo):
        path = Path(out or "review.xlsx").expanduser()
        log.info("Wrote %s mentions to %s.", f"{review.write(path, where, encoding):,}", path)
    return store.frame(
        "SELECT corrected_column, is_applied, count(*) AS n FROM corrections WHERE source = ?"
        " GROUP BY ALL ORDER BY ALL",
        [source],
    )
