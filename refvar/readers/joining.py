"""`load --join`: adds the columns of another table to a source's rows, by a key such as the speaker."""

import logging
import os
from pathlib import Path

from refvar.columns import (
    ANNOTATIONS,
    ATTRIBUTES,
    EXPERIMENT_COLUMNS,
    MEASURE_NAMES,
    MENTION_COLUMNS,
    MISSING,
)
from refvar.db.amending import settings_of, update_settings
from refvar.db.connection import Store, identifier, literal
from refvar.db.sources import kind_of
from refvar.db.table_rules import further_values
from refvar.errors import InputError, RefvarError, check_choice
from refvar.files.delimited import column_name, require_columns
from refvar.files.tables import TableFile, open_table, with_points
from refvar.readers.request import Request

log = logging.getLogger("refvar")

# The table and the column that hold each key.
CORPUS_KEYS = {name: ("mention_records", name) for name in ("document", "entity", "genre", "mention")}
EXPERIMENT_KEYS = {name: ("slot_records", name) for name in ("slot", "document", "referent", "genre")}
EXPERIMENT_KEYS["participant"] = ("response_records", "participant")
TAKEN = {
    *ATTRIBUTES,
    *MENTION_COLUMNS,
    *EXPERIMENT_COLUMNS,
    *MEASURE_NAMES,
    *(one.name for one in ANNOTATIONS),
    "source",
}
NAMED = 5


def _opened(place: str, headings: list[str], files: list[Path], request: Request) -> TableFile:
    if os.path.isfile(path := os.path.expanduser(place)):
        return open_table(Path(path), headings, encoding=request.encoding)
    if len(files) == 1 and files[0].suffix.lower() == ".xlsx":
        return open_table(files[0], headings, place, encoding=None)
    raise InputError(
        f"{place}: no such file to join. A sheet's name does only for the one workbook that is loaded."
    )


def _keys(store: Store, source: str) -> dict[str, tuple[str, str]]:
    is_corpus = kind_of(store, source) == "corpus"
    own = {
        name: (
            "mention_records" if is_corpus else "response_records" if of_answers else "slot_records",
            f"extra[{literal(name)}]",
        )
        for name, of_answers in store.rows(
            "SELECT name, is_of_answers FROM source_columns WHERE source = ? AND distinct_values > 0",
            [source],
        )
    }
    return (CORPUS_KEYS if is_corpus else EXPERIMENT_KEYS) | own


def join_table(store: Store, source: str, written: str, files: list[Path], request: Request) -> None:
    """`written` is FILE:KEY, or FILE:KEY=HEADING if the file has another name for the key."""
    place, _, key = written.rpartition(":")
    key, _, heading = map(column_name, (key.partition("=")[0], "", key.partition("=")[2]))
    if not (place and key):
        raise RefvarError(f"--join takes FILE:KEY, as in speakers.csv:speaker, unlike {written!r}.")
    mapped = {column_name(theirs): ours for ours, theirs in request.columns.items()}
    keys, heading = _keys(store, source), heading or key
    check_choice("key for --join", key := key if key in keys else mapped.get(key, key), keys)
    table = _opened(
        place, [heading, *(theirs for theirs, ours in mapped.items() if ours == key)], files, request
    )
    frame = table.frame().rename(columns=lambda name: key if name == heading else mapped.get(name, name))
    require_columns(table.name, list(frame), [key])
    # An id need be unique only within its document.
    used = [key, *["document"] * (key not in ("document", "participant") and "document" in frame)]
    records, own = keys[key][0], [f"lower({keys[name][1]})" for name in used]
    for number in frame.index[frame[key].isin(MISSING)][:1]:
        raise InputError(f"{table.locate(number)}: the row has no {key}.")
    for number in frame.index[frame[used].map(str.lower).duplicated()][:1]:
        raise InputError(
            f"{table.locate(number)}: the {key} {frame[key][number]!r} is there twice. Keep one row."
        )
    # A speaker's gender must not pass for that of a head word.
    names = {
        name: f"{key}_{name}" if name in {*TAKEN, *keys} - {"entity_gender"} else name
        for name in frame.columns.drop(used)
    }
    derived = settings_of(store, source).get("derived", [])
    if clashing := [name for name in names.values() if name in keys and name not in derived]:
        raise InputError(
            f"{table.name}: {source} already has a column {clashing[0]}. Rename the one to be joined."
        )
    if not names:
        raise InputError(f"{table.name}: it has no column to add, besides {key}.")
    if table.has_decimal_commas:
        frame[list(names)] = frame[list(names)].apply(with_points, missing=MISSING)
    matches = " AND ".join(f"{sql} = sheet.key_{place}" for place, sql in enumerate(own))
    listed = ", ".join(f"lower({identifier(name)}) AS key_{place}" for place, name in enumerate(used))
    added = further_values({new: identifier(old) for old, new in names.items()})
    sheet = f"(SELECT {listed}, {added} AS added FROM joined_rows) AS sheet"
    with store.registered("joined_rows", frame):
        lacking = store.column(
            f"SELECT DISTINCT {keys[key][1]} FROM {records} ANTI JOIN {sheet} ON {matches}"
            f" WHERE source = ? AND {keys[key][1]} IS NOT NULL ORDER BY 1",
            [source],
        )
        changed = store.value(
            f"UPDATE {records} SET extra = map_concat(coalesce(extra, MAP {{}}), sheet.added) FROM {sheet}"
            f" WHERE source = ? AND {matches}",
            [source],
        )
    some = ", ".join(lacking[:NAMED]) + f" and {len(lacking) - NAMED:,} more" * (len(lacking) > NAMED)
    if not changed:
        raise InputError(f"{table.name}: none of its rows has a {key} of {source}, such as {some}.")
    if lacking:
        log.warning("%s has no row for the %s %s, whose joined columns are unknown.", table.name, key, some)
    log.info("Joined by %s: %s.", key, ", ".join(names.values()))
    joined = [*settings_of(store, source).get("joined", []), *names.values()]
    update_settings(store, source, joined=joined)
    if set(derived) & set(joined):
        update_settings(store, source, derived=[name for name in derived if name not in joined])
