"""A corpus's corrections are kept apart from its mentions, and written into them after every load."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from refvar.columns import MEASURE_NAMES
from refvar.db.amending import settings_of, update_settings, without_keys
from refvar.db.connection import Store
from refvar.resources import sql_text

log = logging.getLogger("refvar")

FIELDS = ("form", "grammatical_role", "animacy", "excluded")
RESTORED = ("label", "fine_form", "grammatical_role", "animacy", "excluded", "history_reason")
MISFITS_NAMED = 5


def has_corrections(store: Store, source: str) -> bool:
    return bool(store.rows("FROM correction_records WHERE source = ? LIMIT 1", [source]))


def code_names(store: Store, source: str) -> list[str]:
    """The columns that reviews have added to its mentions."""
    return settings_of(store, source).get("codes", [])


@contextmanager
def with_anchors(store: Store, source: str) -> Iterator[None]:
    """The table `anchors`, for the length of the block."""
    added = [*MEASURE_NAMES, *code_names(store, source), *settings_of(store, source).get("joined", [])]
    query = f"CREATE OR REPLACE TEMPORARY TABLE anchors AS {sql_text('corrections/anchors')}"
    store.execute(query, {"source": source, "added": added})
    yield
    store.execute("DROP TABLE temp.anchors")


def _restore(store: Store, source: str) -> None:
    named = {"source": source}
    store.execute(
        f"UPDATE mention_records AS own SET {', '.join(f'{name} = before.{name}' for name in RESTORED)},"
        f" extra = {without_keys(code_names(store, source))} FROM uncorrected_mentions AS before"
        " WHERE own.source = $source AND before.source = $source AND own.ordinal = before.ordinal",
        named,
    )
    store.execute("DELETE FROM uncorrected_mentions WHERE source = $source", named)


def apply_corrections(store: Store, source: str) -> None:
    """In place of any that were applied before. The caller derives and counts the source again."""
    named = {"source": source}
    _restore(store, source)
    with with_anchors(store, source):
        store.execute(sql_text("corrections/fitting"), named)
    # A code must not replace a column that the file has gained since.
    own = "SELECT DISTINCT unnest(map_keys(extra)) FROM mention_records WHERE source = $source"
    store.execute(
        f"UPDATE correction_records SET ordinal = NULL WHERE source = $source AND name IN ({own})", named
    )
    fitting = "FROM correction_records WHERE source = $source AND ordinal IS NOT NULL"
    store.execute(
        f"INSERT INTO uncorrected_mentions SELECT source, ordinal, {', '.join(RESTORED)} FROM mention_records"
        f" WHERE source = $source AND ordinal IN (SELECT ordinal {fitting})",
        named,
    )
    store.execute(sql_text("corrections/apply"), named | {"fields": list(FIELDS)})
    update_settings(
        store, source, codes=sorted(set(store.column(f"SELECT name {fitting}", named)) - set(FIELDS))
    )
    misfits = store.rows(
        "SELECT name, text, document FROM correction_records WHERE source = $source AND ordinal IS NULL ORDER BY ALL",
        named,
    )
    if misfits:
        listed = "; ".join(
            f"the {name} of {text or 'a mention'!r} in {document}"
            for name, text, document in misfits[:MISFITS_NAMED]
        )
        log.warning(
            "%d corrections no longer fit a mention of %s, and are not applied, such as %s. "
            "The view corrections lists them all.",
            *(len(misfits), source, listed),
        )
