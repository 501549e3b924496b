"""Looks up sources and forms."""

import json

from refvar.columns import BUILT_IN_SOURCES, FEATURES
from refvar.db.connection import Store
from refvar.errors import RefvarError

STRINGS = {"strings": True}


def source_names(store: Store) -> list[str]:
    return store.column("SELECT source FROM source_records ORDER BY source")


def instead_of(store: Store, missing: str) -> str:
    """What to tell a user who named a source that is not there."""
    known = ", ".join(source_names(store)) or "none yet; see `refvar init` and `refvar load`"
    advice = "It is a built-in source: run `refvar init` to load it. " if missing in BUILT_IN_SOURCES else ""
    return f"{advice}Sources: {known}."


def kind_of(store: Store, source: str) -> str:
    kind = store.value("SELECT kind FROM source_records WHERE source = ?", [source])
    if kind is None:
        raise RefvarError(f"There is no source named {source!r}. {instead_of(store, source)}")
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


def form_mapping(store: Store) -> dict[str, str]:
    """The form that each finer one counts as, apart from zeros that stand for another."""
    return dict(
        store.rows("SELECT fine_form, form FROM form_mapping WHERE fine_form NOT LIKE 'zero as %' ORDER BY 1")
    )


def is_strings(store: Store, source: str) -> bool:
    """Whether it was loaded as wordings alone, for refvar to label."""
    settings = store.value("SELECT settings FROM source_records WHERE source = ?", [source])
    return STRINGS.items() <= json.loads(settings or "{}").items()


def label_key(source: str) -> str:
    """What a source's rows of study_labels are kept under. No study's name has a colon."""
    return f"source:{source}"


def usual_feature_set(store: Store, source: str) -> str | None:
    """The set that its load chose to count its own forms, unless the user has since dropped or changed that."""
    settings = store.value("SELECT settings FROM source_records WHERE source = ?", [source])
    name, inventory = json.loads(settings or "{}").get("features", (None, None))
    unchanged = """SELECT name FROM feature_set_records
        WHERE (name, inventory, definition) = (?, ?, ?) AND condition IS NULL"""
    return name and store.value(unchanged, [name, inventory, ", ".join(FEATURES)])


def object_note(store: Store, *sources: str) -> str:
    """What to say beside the role `object`, if refvar derived the roles of one of these sources or of its corpus."""
    derived = """SELECT count(*) FROM source_records AS own JOIN source_records AS corpus
        ON corpus.source = coalesce(own.corpus, own.source)
        WHERE own.source IN ? AND NOT contains(corpus.settings, '"reader": "table"')"""
    note = (
        "The role object covers obliques and modifiers too: all that is neither a subject nor a possessive."
    )
    return note if store.value(derived, [list(sources)]) else ""
