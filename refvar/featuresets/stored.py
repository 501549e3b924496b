"""Creates and drops the schema of a feature set."""

import logging

from refvar.errors import RefvarError
from refvar.featuresets.definition import NAME, check_new_definition, stored_feature_set
from refvar.featuresets.installing import create_views, drop_objects, install_views
from refvar.featuresets.instantiate import views_for
from refvar.featuresets.upgrading import failing_sources, outdate_results, tally_digests
from refvar.featuresets.views import LIVE_TALLIES
from refvar.resources import sql_text
from refvar.store.column_types import record_column_types
from refvar.store.connection import Store, identifier, values_sql
from refvar.store.inventories import own_labels, read_inventory
from refvar.store.results import delete_runs

log = logging.getLogger("refvar")


def _uninstall(store: Store, name: str) -> None:
    drop_objects(store, name)
    store.execute(f"DROP TABLE IF EXISTS {identifier(store.schema_of(name))}.stored_tallies")


def install_feature_set(store: Store, name: str, *, counts_live: bool = False) -> None:
    features, schema = stored_feature_set(store, name), identifier(store.schema_of(name))
    _uninstall(store, name)
    store.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
    views = views_for(features)
    comments = {feature: f"Feature: {value.sql('duckdb')}" for feature, value in features.features.items()}
    own = {*views, "stored_tallies"}
    create_views(store, [views.pop("fresh_tallies")], name, own, comments)
    if counts_live:
        create_views(store, [LIVE_TALLIES], name, own, comments)
    else:
        store.execute(f"CREATE TABLE {schema}.stored_tallies AS SELECT * FROM {schema}.fresh_tallies")
    create_views(store, views.values(), name, own, comments)


def _reinstall(store: Store, name: str) -> None:
    features = stored_feature_set(store, name)
    before, failing = tally_digests(store, name, features), failing_sources(store, features)
    # The file must open all the same, so the error waits until the set is used.
    install_feature_set(store, name, counts_live=bool(failing))
    if failing:
        log.warning(
            "The feature set %s cannot count %s, and using it will say why. Change it or drop it.",
            *(name, ", ".join(failing)),
        )
    outdate_results(store, name, before, tally_digests(store, name, features))


def reinstall_everything(store: Store) -> None:
    install_views(store)
    for source in store.column("SELECT source FROM source_records EXCEPT SELECT source FROM source_columns"):
        record_column_types(store, source)
    for name in store.feature_sets():
        _reinstall(store, name)


def _delete_definition(store: Store, name: str) -> None:
    store.execute("DELETE FROM feature_set_records WHERE name = ?", [name])
    store.execute(sql_text("featuresets/delete_unused_inventories"))
    delete_runs(store, store.column("SELECT run FROM run_records WHERE feature_set = ?", [name]))


def add_feature_set(
    store: Store, name: str, definition: str, forms: str, where: str | None, replace: bool
) -> None:
    if not NAME.fullmatch(name):
        raise RefvarError("A feature set's name is a lower-case letter, then up to 39 letters, digits or _.")
    inventory = read_inventory(store, forms, own_labels(store))
    check_new_definition(store, definition, inventory.forms, where)
    with store.transaction():
        if name in store.feature_sets():
            if not replace:
                raise RefvarError(
                    f"There is already a feature set named {name}. Add --replace to replace it."
                )
            _delete_definition(store, name)
        elif store.value(
            "SELECT count(*) FROM duckdb_schemas() WHERE database_name = current_database() AND schema_name = ?",
            [store.schema_of(name)],
        ):
            raise RefvarError(f"You have a schema named {store.schema_of(name)}. Choose another name.")
        store.execute(
            "INSERT INTO feature_set_records VALUES (?, ?, ?, ?)", [name, definition, inventory.name, where]
        )
        store.execute(f"INSERT OR IGNORE INTO form_inventories {values_sql(inventory.rows())}")
        install_feature_set(store, name)


def drop_feature_set(store: Store, name: str) -> None:
    store.check_feature_set(name)
    with store.transaction():
        _uninstall(store, name)
        _delete_definition(store, name)
        store.execute(f"DROP SCHEMA IF EXISTS {identifier(store.schema_of(name))}")
