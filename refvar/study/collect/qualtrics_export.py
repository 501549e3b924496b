"""Reads the responses that Qualtrics exports, with a current or a legacy header, in any language."""

import logging
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from refvar.errors import InputError
from refvar.files.delimited import column_name
from refvar.study.collect.entries import (
    CHOICES,
    DETAILS,
    Entry,
    Export,
    Row,
    detail,
    given_id,
    is_gap_like,
)

log = logging.getLogger("refvar")

EMPTY = "-99"
RESPONSE_ID = re.compile(r"R_\w+")
IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""")
LEGACY_NAME = re.compile(r"v\d+")
LEGACY_COLUMNS = {"v1": "responseid", "v7": "status", "v10": "finished"}
# What Qualtrics, Prolific and our survey add to every response, without underscores.
BOOKKEEPING = re.compile(
    r"(start|end|recorded)date|status|ipaddress|progress|durationinseconds|finished|response(id|set)"
    r"|recipient(lastname|firstname|email)|external(data)?reference|location(latitude|longitude|accuracy)"
    r"|distributionchannel|userlanguage|q(recaptcha|relevantid|ballotbox|duplicate)\w*|fl\d+do\w*"
    r"|prolificpid|studyid|sessionid|refvar\w+"
)

# A spreadsheet translates these when it saves the file.
FINISHED = {
    **dict.fromkeys(("1", "true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"), True),
    **dict.fromkeys(("0", "false", "falsch", "faux", "falso", "onwaar"), False),
}
# A status has a bit each for preview (1), test (2), imported (4), spam (8), offline (16), employee (32)
# and synthetic (256).
NOT_REAL_BITS, REAL_BITS, SYNTHETIC_BIT = 1 | 2 | 8, 4 | 16 | 32, 256
REAL_LABEL = re.compile(r"imported|offline|ex|ex offline|normal|(.*[^a-z])?ip([^a-z].*)?")
UNKNOWN = "unknown_status"


def _code(cell: str) -> str:
    return cell.lower().removesuffix(".0")


def _status_exclusion(cell: str) -> str | None:
    status = _code(cell)
    if status.isdecimal():
        bits = int(status)
        if bits & SYNTHETIC_BIT:
            return "synthetic"
        return "preview_or_spam" if bits & NOT_REAL_BITS else UNKNOWN if bits & ~REAL_BITS else None
    if "synthetic" in status:
        return "synthetic"
    if re.search("preview|test|spam", status):
        return "preview_or_spam"
    return None if REAL_LABEL.fullmatch(status) else UNKNOWN


def _unknown_values(row: Row) -> list[str]:
    is_known = {
        "status": _status_exclusion(row.get("status", "0")) != UNKNOWN,
        "finished": _code(row.get("finished", "1")) in FINISHED,
    }
    return [f"{name.title()}={row[name]!r}" for name, known in is_known.items() if not known]


def _exclusion(row: Row) -> str | None:
    by_status = _status_exclusion(row.get("status", "0"))
    if by_status not in (None, UNKNOWN):
        return by_status
    if FINISHED.get(_code(row.get("finished", "1"))) is False:
        return "unfinished"
    if _unknown_values(row):
        return UNKNOWN
    return "no_consent" if row.get("refvar_consent") in ("", EMPTY) else None


def _with_current_names(export: Export) -> Export:
    """A legacy header calls Qualtrics's own columns V1, V2 and so on, and names them in the next row."""
    _, first = export.rows[0]
    if "responseid" in first:
        return export
    labels = {
        name: column_name(cell).replace("_", "")
        for name, cell in first.items()
        if LEGACY_NAME.fullmatch(name)
    }
    names = {name: label for name, label in labels.items() if label in LEGACY_COLUMNS.values()}
    # Where the labels are translated, the place decides.
    names |= {
        name: meaning
        for name, meaning in LEGACY_COLUMNS.items()
        if meaning not in names.values()
        and name not in names
        and not BOOKKEEPING.fullmatch(labels.get(name, ""))
    }
    rows = [
        (
            place,
            {
                names.get(name, name): cell
                for name, cell in row.items()
                if name in names or name not in labels
            },
        )
        for place, row in export.rows
    ]
    return replace(export, rows=rows)


def _starts_with_labels(export: Export) -> bool:
    """Whether the first row holds the questions' texts: it has a phrase where the others have an id."""
    (place, first), *rest = export.rows
    label = first["responseid"]
    if not label or RESPONSE_ID.fullmatch(label) or re.search(r"\d", label):
        return False
    if _code(first.get("finished", "")) in FINISHED or first.get("status", "").isdecimal():
        return False
    ids = [row["responseid"] for _, row in rest]
    if not ids or column_name(label).replace("_", "") == "responseid":
        return True
    if any(RESPONSE_ID.fullmatch(id) or IMPORT_ID.match(id) for id in ids):
        return True
    if " " in label or "finished" in first or all(re.search(r"\d", id) for id in ids):
        log.warning(
            "%s: left out as a row of question texts, since %r looks like no response's id.", place, label
        )
        return True
    return False


def _without_header_rows(export: Export, gap_names: Collection[str]) -> Export:
    """Exports that were pasted together have header rows further down as well."""
    ids = [row["responseid"] for _, row in export.rows]
    label = ids[0] if _starts_with_labels(export) else None
    rows = []
    for (place, row), id, next_id in zip(export.rows, ids, [*ids[1:], ""], strict=True):
        if not RESPONSE_ID.fullmatch(id) and any(
            name in gap_names and column_name(cell) in gap_names and column_name(cell) != name
            for name, cell in row.items()
        ):
            raise InputError(
                f"{place}: a second header, with other columns. Import each export as its own file."
            )
        is_header = id == label or IMPORT_ID.match(id) or column_name(id).replace("_", "") == "responseid"
        if not is_header and (RESPONSE_ID.fullmatch(id) or not IMPORT_ID.match(next_id)):
            rows.append((place, row))
    return replace(export, rows=rows)


def _gap_columns(columns: Collection[str], gap_names: Collection[str]) -> dict[str, str]:
    """The column of each gap. A question with one text box may be exported as TAG_TEXT or TAG_1."""
    found = {name: name for name in columns if name in gap_names}
    for name in columns:
        tag, _, suffix = name.rpartition("_")
        if name not in gap_names and suffix in ("text", "1") and tag in gap_names:
            found.setdefault(tag, name)
    return found | {name: name for name in columns if name not in found.values() and is_gap_like(name, ())}


def _warn_of_values(export: Export) -> None:
    rows = [row for _, row in export.rows]
    if unknown := [row for row in rows if _exclusion(row) == UNKNOWN]:
        log.warning(
            "%s: %d responses are excluded as %s, for %s. Export with numeric values, and import again.",
            export.path,
            len(unknown),
            UNKNOWN,
            ", ".join(sorted({value for row in unknown for value in _unknown_values(row)})),
        )
    if coded := [name for name in CHOICES if any(row.get(name, "").isdecimal() for row in rows)]:
        log.warning(
            "%s: stored as the numbers of the choices: %s. For their words, export with choice text.",
            export.path,
            ", ".join(coded),
        )


def responses(export: Export, gap_names: Collection[str]) -> Iterator[Entry]:
    export = _with_current_names(export)
    columns = list(export.rows[0][1])
    if "responseid" not in columns:
        raise InputError(f"{export.path}: no column AssignmentId (MTurk) or ResponseId (Qualtrics).")
    export = _without_header_rows(export, gap_names)
    gaps = _gap_columns(columns, gap_names)
    for place, row in export.rows:
        fields = {name: "" if cell == EMPTY else cell for name, cell in row.items()}
        yield Entry(
            place,
            row["responseid"],
            given_id(fields.get("prolific_pid", "")) or row["responseid"],
            {gap: fields[column] for gap, column in gaps.items()},
            {name: detail(fields, name) for name in DETAILS},
            _exclusion(row),
            fields.get("refvar_design"),
            finished_at=row.get("enddate") or row.get("recordeddate", ""),
        )
    read = {*gaps.values(), *DETAILS}
    export.warn_of_unread(
        [name for name in columns if name not in read and not BOOKKEEPING.fullmatch(name.replace("_", ""))],
        EMPTY,
    )
    _warn_of_values(export)
