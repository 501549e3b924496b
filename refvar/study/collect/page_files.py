"""Reads what the pages send or save: a JSON array with a row for each gap, or the CSV that DataPipe makes of it."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from refvar.errors import InputError
from refvar.files.delimited import column_name
from refvar.files.text import lines_of
from refvar.study.collect.entries import DETAILS, Entry, Row, given_id

ROW_COLUMNS = ("refvar_design", "submission", "participant", "gap", "answer")


def entries_in_rows(rows: Iterable[tuple[str, Row]], *, is_derived: bool) -> Iterator[Entry]:
    entries: dict[str, Entry] = {}
    for place, row in rows:
        id = row["submission"]
        if not row["gap"]:
            raise InputError(f"{place}: the row names no gap.")
        entry = entries.get(id) or Entry(
            place,
            id,
            given_id(row["participant"]) or id,
            {},
            {name: row.get(name, "") for name in DETAILS},
            design=row["refvar_design"],
            is_final=True,
            study=row.get("study", ""),
            finished_at=row.get("finished_at", ""),
            is_derived=is_derived,
        )
        if entry.answers.setdefault(column_name(row["gap"]), row["answer"]) != row["answer"]:
            raise InputError(f"{place}: one submission has two answers for {row['gap']}.")
        entries[id] = entry
    yield from entries.values()


def _as_rows(content: Any) -> list[Row]:
    """People have collected files that hold one object, with the answers by gap."""
    if isinstance(content, list):
        return [{name: value for name, value in row.items() if name != "trial_index"} for row in content]
    shared = {name: content[name] for name in ROW_COLUMNS[:3]} | {"study": content.get("study") or ""}
    return [
        shared | content["details"] | {"gap": gap, "answer": text} for gap, text in content["answers"].items()
    ]


def entries_in_json(path: Path) -> list[Entry]:
    try:
        rows = _as_rows(json.loads("".join(lines_of(path))))
        # This also refuses anything but text, and half a surrogate pair.
        "".join(value for row in rows for value in row.values()).encode()
        return list(entries_in_rows(((str(path), row) for row in rows), is_derived=False))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}:{error.lineno}: broken JSON ({error.msg}). Ask for the file again."
        ) from error
    except (KeyError, TypeError, AttributeError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: not a file that a study's page saved.") from error
