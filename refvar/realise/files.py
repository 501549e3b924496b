"""Reads templates and referents from files."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from refvar.errors import InputError
from refvar.files.delimited import column_name, require_columns
from refvar.files.tables import SUFFIXES, open_table
from refvar.files.text import ALWAYS_UTF8, open_text, plain_stem, plain_suffix, reading
from refvar.realise.referents import FIELDS
from refvar.realise.template import Job, named, read_template

log = logging.getLogger("refvar")

MAX_CHARACTERS = 100_000_000


def _text(path: Path) -> str:
    """The encoding of a spreadsheet's referents would garble a template from an editor, so it is for tables alone."""
    with reading(path), open_text(path, ALWAYS_UTF8) as file:
        text = file.read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{path}: over {MAX_CHARACTERS:,} characters. Split it.")
    return text


def _json(text: str, path: Path, first_line: int = 1) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            keys = [key for key, _ in pairs]
            raise InputError(f"{path}: the key {max(found, key=keys.count)!r} is given twice.")
        return found

    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{first_line + error.lineno - 1}: broken JSON: {error.msg}.") from error


def read_referents(path: Path, encoding: str | None) -> Any:
    """In a table, further rows of a referent give further descriptions."""
    if plain_suffix(path) == ".json":
        return _json(_text(path), path)
    table = open_table(path, ("referent", *FIELDS), encoding=encoding)
    require_columns(path, table.columns, ["referent"])
    if unknown := [name for name in table.columns if name not in ("referent", *FIELDS)]:
        log.warning(
            "%s: not read: %s. The columns are referent, %s.", path, ", ".join(unknown), ", ".join(FIELDS)
        )
    referents: dict[str, dict[str, list[str]]] = {}
    spellings: dict[str, str] = {}
    for number, row in table.frame().drop(columns=unknown).iterrows():
        if not (key := row.pop("referent")):
            raise InputError(f"{table.locate(int(str(number)))}: the row has no referent.")
        if spellings.setdefault(column_name(key) or key, key) != key:
            raise InputError(
                f"{table.locate(int(str(number)))}: {key!r} is spelt {spellings[column_name(key)]!r} above."
            )
        for field, cell in row.items():
            given = referents.setdefault(key, {}).setdefault(str(field), [])
            # R writes NA for an empty cell.
            given += [] if cell in ("", "NA", *given) else [cell]
    return referents


def _records(path: Path, encoding: str | None) -> Iterator[tuple[int, Any]]:
    suffix = plain_suffix(path)
    if suffix in SUFFIXES:
        table = open_table(path, ("template", "id"), encoding=encoding)
        require_columns(path, table.columns, ["template"])
        yield from enumerate(table.frame().filter(["id", "template"]).to_dict("records"), 1)
    elif suffix == ".jsonl":
        lines = enumerate(_text(path).split("\n"), 1)
        yield from ((number, _json(line, path, number)) for number, line in lines if line.strip())
    elif suffix == ".json":
        found = _json(_text(path), path)
        yield from enumerate(found if isinstance(found, list) else [found], 1)
    else:
        yield 1, {"id": plain_stem(path), "template": _text(path)}


def read_jobs(path: Path, referents_at: Path | None, encoding: str | None) -> list[Job]:
    """A template's own referents outrank those of the same keys in the shared file."""
    shared = read_referents(referents_at, encoding) if referents_at else {}
    jobs: dict[str, Job] = {}
    for number, record in _records(path, encoding):
        if not isinstance(record, dict) or "template" not in record:
            raise InputError(f'{path}: record {number} has no "template".')
        name, own = (
            str(number if record.get("id") in (None, "") else record["id"]),
            record.get("referents") or {},
        )
        if not (isinstance(shared, dict) and isinstance(own, dict) and (shared or own)):
            raise InputError(
                f'{path}: template {name} has no referents by their keys. Give --referents, or "referents" in JSON.'
            )
        if name in jobs:
            raise InputError(f"{path}: two templates have the id {name!r}.")
        with named(name):
            jobs[name] = Job(name, read_template(record["template"]), shared | own if own else shared)
    if not jobs:
        raise InputError(f"{path} has no templates.")
    return list(jobs.values())
