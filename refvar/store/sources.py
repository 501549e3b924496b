"""Looks up sources and forms."""

from refvar.errors import RefvarError
from refvar.store.connection import Store


def source_names(store: Store) -> list[str]:
    return store.column("SELECT source FROM source_records ORDER BY source")


def kind_of(store: Store, source: str) -> str:
    kind = store.value("SELECT kind FROM source_records WHERE source = ?", [source])
    if kind is None:
        known = ", ".join(source_names(store)) or "none yet; run `refvar init`"
        raise RefvarError(f"There is no source named {source!r}. Sources: {known}.")
    return kind


def corpus_of(store: Store, experiment: str) -> str | None:
    return store.value("SELECT corpus FROM source_records WHERE source = ?", [experiment])


def experiments_on(store: Store, corpus: str, kind: str | None = None) -> list[str]:
    return store.column(
        "SELECT source FROM source_records WHERE corpus = ? AND kind = coalesce(?, kind)"
        " ORDER BY origin IN ('user', 'study'), source",
        [corpus, kind],
    )


def form_names(store: Store) -> list[str]:
    return store.column("SELECT form FROM forms ORDER BY form")
