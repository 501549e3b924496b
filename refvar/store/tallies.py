"""Keeps each source's stored tallies, for the standard features and for every feature set."""

from refvar.errors import RefvarError
from refvar.store.connection import Store, identifier


def _sets_with_tallies(store: Store) -> list[str | None]:
    """An upgrade leaves a view in their place if a set cannot count some source."""
    return [
        None,
        *(name for name in store.feature_sets() if store.has_table(store.schema_of(name), "stored_tallies")),
    ]


def store_tallies(store: Store, source: str) -> None:
    for feature_set in _sets_with_tallies(store):
        schema = identifier(store.schema_of(feature_set))
        try:
            store.execute(
                f"INSERT INTO {schema}.stored_tallies SELECT * FROM {schema}.fresh_tallies WHERE source = ?",
                [source],
            )
        except RefvarError as error:
            if feature_set is None:
                raise
            raise RefvarError(
                f"The feature set {feature_set} cannot be computed for {source}. Change it or drop it. {error}"
            ) from error


def delete_tallies(store: Store, source: str) -> None:
    for feature_set in _sets_with_tallies(store):
        store.execute(
            f"DELETE FROM {identifier(store.schema_of(feature_set))}.stored_tallies WHERE source = ?",
            [source],
        )
