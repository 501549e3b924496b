"""Opens a file of participants' answers: one that the study's page saved, or a platform's table."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from refvar.errors import InputError
from refvar.files import delimited
from refvar.files.tables import open_table
from refvar.files.text import plain_suffix
from refvar.study.collect.entries import DETAILS, Entry, Export, Row, detail, is_gap_like
from refvar.study.collect.page_files import ROW_COLUMNS, entries_in_json, entries_in_rows
from refvar.study.collect.qualtrics_export import responses

EMPTY = "{}"
PREFIX = "answer_"
OTHER_FIELDS = (*DETAILS, "lng", "consent", "refvar")

# MTurk ends its header with these, and leaves them off the rows.
MTURK_TAIL = {"approve", "reject", ""}
SPELLED_APART = ("assignment_id", "worker_id", "assignment_status", "response_id")


def _fields(row: Row) -> Row:
    return {name.removeprefix(PREFIX): value for name, value in row.items() if name.startswith(PREFIX)}


def assignments(export: Export, gap_names: Collection[str]) -> Iterator[Entry]:
    for place, row in export.rows:
        fields = _fields(row)
        is_rejected = row.get("assignmentstatus", "").lower() == "rejected"
        is_marked = row.get("reject", "") not in ("", "NA")
        yield Entry(
            place,
            row["assignmentid"],
            row.get("workerid") or row["assignmentid"],
            {
                name: "" if text == EMPTY else text
                for name, text in fields.items()
                if is_gap_like(name, gap_names)
            },
            {name: detail(fields, name) for name in DETAILS}
            | {"proficiency": detail(fields, "proficiency", "lng")},
            "rejected" if is_rejected or is_marked else None,
            fields.get("refvar_design"),
            finished_at=row.get("submittime", ""),
            is_only_list=False,
        )
    unread = [
        PREFIX + name
        for name in _fields(export.rows[0][1])
        if not is_gap_like(name, gap_names) and name.partition("_")[0] not in OTHER_FIELDS
    ]
    export.warn_of_unread(unread, EMPTY)


def _row(cells: dict[str, str]) -> Row:
    return {
        name.replace("_", "") if name in SPELLED_APART else name: cell.strip() for name, cell in cells.items()
    }


def _workbook(path: Path, known: Collection[str]) -> Export:
    table = open_table(path, known, encoding=None)
    rows = table.frame().to_dict("index")
    return Export(path, [(table.locate(number), _row(row)) for number, row in rows.items()], {})


def _delimited(path: Path, known: Collection[str], encoding: str | None) -> Export:
    layout = delimited.find_layout(path, known, encoding)
    (_, headings), *body = delimited.numbered_rows(path, replace(layout, header_line=layout.header_line - 1))
    rows = []
    for line, cells in body:
        if "".join(cells).strip():
            if len(cells) > len(layout.names) or not set(layout.names[len(cells) :]) <= MTURK_TAIL:
                raise InputError(delimited.wrong_width(path, line, cells, layout))
            rows.append((f"{path}:{line}", _row(dict(zip(layout.names, cells, strict=False)))))
    return Export(path, rows, {delimited.column_name(heading): heading.strip() for heading in headings})


def read_entries(path: Path, gap_names: Collection[str], encoding: str | None) -> Iterator[Entry]:
    suffix, known = (
        plain_suffix(path),
        ["assignmentid", "workerid", "responseid", *gap_names, "v1", *ROW_COLUMNS[1:]],
    )
    if suffix == ".json":
        yield from entries_in_json(path)
        return
    export = _workbook(path, known) if suffix == ".xlsx" else _delimited(path, known, encoding)
    if export.rows and export.rows[0][1].keys() >= set(ROW_COLUMNS):
        yield from entries_in_rows(export.rows, is_derived=True)
    elif export.rows:
        read = assignments if "assignmentid" in export.rows[0][1] else responses
        yield from read(export, gap_names)
