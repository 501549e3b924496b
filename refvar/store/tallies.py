"""Keeps each source's stored tallies, for the standard features and for every feature set."""

from refvar.errors import RefvarError
from refvar.store.connection import Store, identifier


def store_tallies(store: Store, source: str) -> None:
    for feature_set in (None, *store.feature_sets()):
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
    for feature_set in (None, *store.feature_sets()):
        store.execute(
            f"DELETE FROM {identifier(store.schema_of(feature_set))}.stored_tallies WHERE source = ?",
            [source],
        )
