"""Changes the mentions of a stored corpus, and derives again all that depends on them."""

import json
from collections.abc import Collection
from contextlib import ExitStack
from typing import Any

from refvar.columns import MEASURE_NAMES
from refvar.db.column_types import record_column_types
from refvar.db.connection import Store, identifier, literal
from refvar.db.forms import own_labels
from refvar.db.loading import Source, SourceLoad, delete_tallies, store_tallies
from refvar.db.results import delete_runs_on
from refvar.resources import sql_text

# Chains are derived for about this many mentions at a time, which bounds the memory that sorting needs.
MENTIONS_PER_PASS = 1_000_000


def settings_of(store: Store, source: str) -> dict[str, Any]:
    return json.loads(store.value("SELECT settings FROM source_records WHERE source = ?", [source]) or "{}")


def update_settings(store: Store, source: str, **changes: Any) -> None:
    settings = json.dumps(settings_of(store, source) | changes, sort_keys=True)
    store.execute("UPDATE source_records SET settings = ? WHERE source = ?", [settings, source])


def without_keys(names: Collection[str]) -> str:
    """The column `extra`, less these."""
    kept = f"list_filter(map_entries(extra), LAMBDA one: one.key NOT IN ({', '.join(map(literal, ['', *names]))}))"
    return f"nullif(map_from_entries({kept}), MAP {{}})"


def derive_again(store: Store, source: str, start_word: str = "start_word") -> None:
    """The chain features and measures that the load derived. Those that the file gave stay."""
    settings = settings_of(store, source)
    if "derived" not in settings:
        return
    changed = {"extra": without_keys(set(settings["derived"]) & set(MEASURE_NAMES)), "start_word": start_word}
    listed = ", ".join(
        f"{changed.get(name, identifier(name))} AS {identifier(name)}"
        for name in store.columns_of("mention_records")
        if name != "source" and name not in settings["derived"]
    )
    named = {"source": source}
    store.execute(
        f"CREATE OR REPLACE TEMPORARY TABLE underived AS SELECT {listed} FROM mention_records WHERE source = $source",
        named,
    )
    store.execute("DELETE FROM mention_records WHERE source = $source", named)
    passes = 1 + store.value("SELECT count(*) FROM underived") // MENTIONS_PER_PASS
    described = Source(
        source, settings=settings, forms=own_labels(store, source), history=settings.get("history", "kept")
    )
    with ExitStack() as until_done:
        load = SourceLoad(store, described, None, until_done)
        for number in range(passes):
            load.add_chains(f"(FROM underived WHERE hash(document) % {passes} = {number})")
    store.execute("DROP TABLE temp.underived")
    update_settings(store, source, derived=sorted(load.derived))


def count_again(store: Store, source: str) -> None:
    """Its stored results go, as they do when it is replaced."""
    delete_runs_on(store, source)
    delete_tallies(store, source)
    record_column_types(store, source)
    store_tallies(store, source)
    fingerprint = f"({sql_text('db/fingerprint')})"
    store.execute(
        f"UPDATE source_records SET fingerprint = {fingerprint} WHERE source = $source", {"source": source}
    )


def add_measures_to_older_sources(store: Store) -> None:
    """To those whose stored rows show the order of their mentions. They can be corrected only once loaded again."""
    for source in store.column(sql_text("db/sources_without_measures")):
        update_settings(store, source, derived=[], is_older=True)
        store.execute("UPDATE mention_records SET history_reason = excluded WHERE source = ?", [source])
        is_table = settings_of(store, source).get("reader") == "table"
        # A corpus's rows are in reading order already.
        derive_again(store, source, "first_word" if is_table else "ordinal")
