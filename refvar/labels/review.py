"""Writes the distinct answers of a study or source to a spreadsheet, and reads corrections back from it."""

import hashlib
import json
import logging
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from openpyxl import Workbook
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from refvar.db.connection import Store
from refvar.errors import InputError, RefvarError
from refvar.files.delimited import require_columns
from refvar.files.formats import Table, without_formula_guard
from refvar.files.outputs import check_output, replacing, write_text
from refvar.files.tables import MAX_PROBLEMS, open_table
from refvar.labels.answers import Answer, AnswerSet, Label, distinct_answers, save_labels

log = logging.getLogger("refvar")

WIDTHS = {
    "subject": 32,
    "answer": 40,
    "count": 8,
    "helper": 70,
    "left_context": 60,
    "text": 28,
    "right_context": 40,
}
USUAL_WIDTH = 16

LABELS = ("description", "name", "pronoun", "demonstrative", "unacceptable")
COLUMNS = (
    "id",
    "subject",
    "answer",
    "count",
    "label",
    "correction",
    "labelled_by",
    "confidence",
    "document",
    "helper",
    "gap",
)
READ_COLUMNS = ("id", "answer", "label", "correction")
# An id ends in the place here of the label as written, so that an edit to the wrong column shows.
WRITTEN_LABELS = {str(place): label for place, label in enumerate(("", *LABELS))}
# With the white space, these are what a workbook cannot hold.
BLANKS = re.compile(r"[\s\x00-\x1f\ufffe\uffff]+")
MAX_SHOWN_LENGTH = 1000


def write_spreadsheet(table: Table, path: Path, choice_column: str, choices: Sequence[str]) -> None:
    """A CSV file, or a workbook with a menu of the choices."""
    if path.suffix.lower() == ".csv":
        # The byte-order mark is what makes Excel read the file as UTF-8.
        write_text(path, table.csv(), "utf-8-sig")
        return
    workbook = Workbook()
    sheet = workbook.worksheets[0]
    sheet.title = "review"
    for number, row in enumerate((table.columns, *table.rows), 1):
        for place, value in enumerate(row, 1):
            cell = sheet.cell(number, place, value)
            if isinstance(value, str):
                cell.data_type, cell.number_format = "s", "@"
    for place, name in enumerate(table.columns, 1):
        sheet.cell(1, place).font = Font(bold=True)
        sheet.column_dimensions[get_column_letter(place)].width = WIDTHS.get(name, USUAL_WIDTH)
    letter = get_column_letter(list(table.columns).index(choice_column) + 1)
    menu = DataValidation(type="list", formula1=f'"{",".join(choices)}"', allow_blank=True)
    menu.add(f"{letter}2:{letter}{len(table.rows) + 1}")
    sheet.add_data_validation(menu)
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = sheet.dimensions
    with replacing(path) as temporary:
        workbook.save(temporary)


def _key(written: AnswerSet, answer: Answer) -> str:
    """Starts with a letter, so no spreadsheet takes it for a number."""
    identity = json.dumps([written.key, answer.document, answer.text, *filter(None, [answer.slot])])
    return "r" + hashlib.sha256(identity.encode()).hexdigest()[:14]


def _shown(text: str) -> str:
    return BLANKS.sub(" ", text).strip()[:MAX_SHOWN_LENGTH]


def _comparable(text: str) -> str:
    return _shown(without_formula_guard(text)).casefold()


def _corrections_in(
    path: Path, written: AnswerSet, answers: Sequence[Answer], encoding: str | None
) -> dict[Answer, str]:
    table = open_table(path, COLUMNS, encoding=encoding)
    require_columns(path, table.columns, READ_COLUMNS)
    by_key = {_key(written, answer): answer for answer in answers}
    # A spreadsheet may turn one number into another, but not one wording into another.
    wordings = {_comparable(answer.text) for answer in answers if any(map(str.isalpha, answer.text))}
    corrections: dict[Answer, str] = {}
    problems: list[str] = []
    for number, row_id, shown, label, typed in table.frame()[list(READ_COLUMNS)].itertuples():
        key, _, place = row_id.lower().partition("-")
        answer, correction = by_key.get(key), typed.lower()
        if not correction:
            if label.lower() in ("", WRITTEN_LABELS.get(place, label.lower())):
                continue
            problem = f"the label was changed to {label!r}. Write that in the correction column."
        elif correction not in LABELS:
            problem = f"unknown correction {typed!r}. Accepted: {', '.join(LABELS)}."
        elif answer is None:
            problem = (
                f"the id {row_id!r} is no answer of {written.name}. Was the file written for another study?"
            )
        elif _comparable(shown) != _comparable(answer.text) and _comparable(shown) in wordings:
            problem = (
                f"the id belongs to {_shown(answer.text)!r}, not {shown!r}. Sort whole rows, with their ids."
            )
        elif corrections.setdefault(answer, correction) != correction:
            problem = f"an earlier row corrects {_shown(answer.text)!r} to {corrections[answer]}. Keep one."
        else:
            continue
        problems.append(f"{table.locate(number)}: {problem}")
        if len(problems) == MAX_PROBLEMS:
            break
    if problems:
        raise InputError(problems)
    return corrections


def _check_nothing_is_lost(
    path: Path, written: AnswerSet, answers: Sequence[Answer], encoding: str | None
) -> None:
    if not path.exists() or not path.stat().st_size:
        return
    try:
        corrections = _corrections_in(path, written, answers, encoding)
    except InputError as error:
        raise RefvarError(
            f"{path} exists and may hold work that has not been read. Choose another file, or delete it.\n{error}"
        ) from error
    if unread := sum(answer.correction != label for answer, label in corrections.items()):
        raise RefvarError(
            f"{path} holds corrections that are not in the database ({unread}). "
            "Read them with --read first, or choose another file."
        )


def _least_certain_first(answer: Answer) -> tuple[bool, float, int]:
    return answer.correction is not None, answer.confidence or 0, -answer.n


def _review_table(written: AnswerSet, answers: Sequence[Answer]) -> Table:
    places = {label: place for place, label in WRITTEN_LABELS.items()}
    rows = []
    for answer in sorted(answers, key=_least_certain_first):
        text, label = written.texts.topics[answer.document], answer.correction or answer.model_label or ""
        row = (
            f"{_key(written, answer)}-{places[label]}",
            text.subject_line,
            answer.text,
            answer.n,
            label,
            None,
            answer.reviewer or answer.model,
            None if answer.correction else answer.confidence,
            answer.document,
            text.helper,
            written.texts.gaps[answer.slot].shown if answer.slot else None,
        )
        rows.append([_shown(cell) if isinstance(cell, str) else cell for cell in row])
    return Table(COLUMNS, rows)


def check_review_file(out: str | Path | None, read: str | Path | None) -> None:
    """For use before the corrections in the file `read` are stored."""
    if out is not None:
        if Path(out).suffix.lower() not in (".xlsx", ".csv"):
            raise RefvarError(f"{out}: end the name of a review file in .xlsx or .csv.")
        check_output(Path(out), [Path(read)] if read else [])


def write_review(store: Store, written: AnswerSet, path: Path, encoding: str | None = None) -> int:
    """Returns the number of distinct answers."""
    check_review_file(path, None)
    written.check_is_not_empty(store)
    answers = distinct_answers(store, written)
    _check_nothing_is_lost(path, written, answers, encoding)
    table = _review_table(written, answers)
    write_spreadsheet(table, path, "correction", LABELS)
    return len(answers)


def _warn_of_gaps_overruled(answers: Sequence[Answer], corrections: dict[Answer, str]) -> None:
    everywhere = {(one.document, one.text): label for one, label in corrections.items() if not one.slot}
    untouched = (one for one in answers if one.slot and one not in corrections and not one.correction)
    if count := sum(
        everywhere.get((one.document, one.text), one.model_label) != one.model_label for one in untouched
    ):
        log.warning(
            "A correction without a gap holds in every gap of its text, so %d rows with a gap have changed too. "
            "To keep the label of such a row, write it in that row's correction.",
            count,
        )


def read_review(
    store: Store, written: AnswerSet, path: Path, reviewer: str | None, encoding: str | None = None
) -> int:
    """Stores all of the file's corrections or none, and returns how many it holds."""
    answers = distinct_answers(store, written)
    corrections = _corrections_in(path, written, answers, encoding)
    _warn_of_gaps_overruled(answers, corrections)
    if not corrections:
        log.warning("The correction column of %s is empty. Was the file saved?", path)
    reviewer = (reviewer or "").strip()
    labels = [
        Label(answer.document, answer.text, label, None, answer.slot)
        for answer, label in corrections.items()
        # Reading a file again without a name must not erase who made its corrections.
        if reviewer or label != answer.correction
    ]
    save_labels(store, written, labels, f"review:{reviewer}" if reviewer else "review", is_correction=True)
    return len(corrections)


def review(
    store: Store,
    written: AnswerSet,
    out: str | Path | None,
    read: str | Path | None,
    reviewer: str | None,
    encoding: str | None,
) -> pd.DataFrame:
    """Read corrections, or write the spreadsheet, or do one after the other. Counts the labels."""
    if read is not None:
        with store.transaction():
            log.info("Read %d corrections.", read_review(store, written, Path(read), reviewer, encoding))
            written.reload()
    if out is not None or read is None:
        path = Path(out or written.review_file)
        log.info("Wrote %d answers to %s.", write_review(store, written, path, encoding), path)
    return store.frame(written.summary)
