"""Creates, upgrades and drops the views of the standard features and of each feature set.

It never replaces an object of the user's.
"""

import logging
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from sqlglot import exp

from refvar import resources
from refvar.columns import MEASURES, NUMBER_TYPES, column_comments
from refvar.db.amending import add_measures_to_older_sources
from refvar.db.column_types import record_column_types
from refvar.db.connection import Store, identifier, literal, values_sql
from refvar.db.forms import own_labels, read_inventory
from refvar.db.results import delete_runs
from refvar.db.sources import source_names
from refvar.errors import RefvarError
from refvar.features.definition import (
    NAME,
    FeatureSet,
    check_new_definition,
    further_column,
    parse_expressions,
    stored_feature_set,
)
from refvar.features.views import (
    LIVE_TALLIES,
    View,
    choices_view,
    header_comment,
    references,
    standard_views,
    varying_views,
    views_for,
)
from refvar.resources import sql_text

log = logging.getLogger("refvar")


def _qualified_sql(store: Store, view: View, own: Collection[str], feature_set: str | None) -> str:
    query = view.query.copy()
    for table in references(query):
        schema = store.schema_of(feature_set if table.name in own else None)
        table.set("db", exp.to_identifier(schema, quoted=True))
    return query.sql("duckdb", comments=False, copy=False)


def _create(store: Store, feature_set: str | None, name: str, kind: str, sql: str, comment: str) -> None:
    qualified = f"{identifier(store.schema_of(feature_set))}.{name}"
    try:
        store.execute(f"CREATE {kind} {qualified}{sql}")
    except RefvarError as error:
        if "already exists" in str(error):
            raise RefvarError(
                f"refvar needs the name {name}, which an object of yours has. Rename yours in a DuckDB client."
            ) from error
        raise
    store.execute(f"COMMENT ON {kind} {qualified} IS {literal(comment)}")
    store.execute(f"INSERT INTO refvar_objects {values_sql([(feature_set, name, kind)])}")


def drop_objects(store: Store, feature_set: str | None, only: str | None = None) -> None:
    owned = "FROM refvar_objects WHERE feature_set IS NOT DISTINCT FROM ? AND name = coalesce(?, name)"
    for name, kind in store.rows(f"SELECT name, kind {owned}", [feature_set, only]):
        kind = "MACRO" if kind == "MACRO" else "VIEW"
        store.execute(f"DROP {kind} IF EXISTS {identifier(store.schema_of(feature_set))}.{identifier(name)}")
    store.execute(f"DELETE {owned}", [feature_set, only])


def create_views(
    store: Store,
    views: Iterable[View],
    feature_set: str | None,
    own: Collection[str],
    own_comments: dict[str, str],
) -> None:
    """`own` names what the feature set's schema holds; every other reference is to the main schema."""
    names = []
    for view in views:
        sql = f" AS {_qualified_sql(store, view, own, feature_set)}"
        _create(store, feature_set, view.name, "VIEW", sql, view.comment)
        names.append(view.name)
    glossary, schema = column_comments(), store.schema_of(feature_set)
    # The catalogue knows the columns already, where DESCRIBE would bind each view again.
    for name, columns in store.rows(
        "SELECT table_name, list(column_name) FROM duckdb_columns()"
        " WHERE database_name = current_database() AND lower(schema_name) = lower(?) AND table_name IN ?"
        " GROUP BY table_name ORDER BY table_name",
        [schema, names],
    ):
        comments = glossary["any"] | glossary.get(name, {}) | own_comments
        store.execute(
            ";".join(
                f"COMMENT ON COLUMN {identifier(schema)}.{name}.{identifier(column)} IS {literal(comments[column])}"
                for column in columns
            )
        )


def _feature_comments(features: FeatureSet) -> dict[str, str]:
    return {
        name: f"Feature: {value.sql('duckdb')}"
        for name, value in (features.windows | features.features).items()
        if name not in column_comments()["any"]
    }


def _own_columns(store: Store) -> dict[str, exp.Cast]:
    """The sources' further columns, in terms of the observations view."""
    columns, measures = {}, {one.name: one.type for one in MEASURES}
    for shown_as, name, sql_type, *owners in store.rows(sql_text("features/own_columns")):
        value = exp.case()
        for sources, holder in zip(owners, ("answer_extra", "extra"), strict=True):
            if sources:
                value = value.when(exp.column("source").isin(*sources), further_column(name, holder))
        # The view has refvar's measures already. A source's own column of such a name may need another type.
        if measures.get(shown_as) != sql_type or owners[0]:
            columns[shown_as] = exp.cast(value, sql_type)
    return columns


def _add_own_columns(store: Store, feature_set: str | None, columns: dict[str, exp.Cast]) -> None:
    features = stored_feature_set(store, feature_set)
    written = store.column("SELECT definition FROM feature_set_records WHERE name = ?", [feature_set])
    plain = [
        one.name.lower() for text in written for one in parse_expressions(text) if isinstance(one, exp.Column)
    ]
    view = choices_view(features, columns, plain)
    ours = {*choices_view(FeatureSet.standard(), {}, ()).query.named_selects}
    comments = dict.fromkeys(columns.keys() - ours, "A column of a source's own.")
    drop_objects(store, feature_set, view.name)
    own = varying_views() if feature_set else ()
    create_views(store, [view], feature_set, own, comments | _feature_comments(features))


@contextmanager
def changing_sources(store: Store) -> Iterator[None]:
    """A transaction, at whose end the view choices has the own columns of the sources that there are then."""
    with store.transaction():
        before = _own_columns(store)
        sets_before = {name: stored_feature_set(store, name) for name in store.feature_sets()}
        yield
        # Which sources lack a feature's columns is part of its SQL.
        for name in sets_before:
            if stored_feature_set(store, name).lacking != sets_before[name].lacking:
                install_feature_set(store, name)
        if (columns := _own_columns(store)) != before:
            for feature_set in (None, *store.feature_sets()):
                _add_own_columns(store, feature_set, columns)
    for name in sorted(columns.keys() - before.keys()):
        if (shared := name.removesuffix("_as_text")) != name and shared in columns:
            log.warning(
                "%s has numbers in some sources and text in others. In choices, that text is %s.",
                shared,
                name,
            )


def install_views(store: Store) -> None:
    drop_objects(store, None)
    for name, text in resources.macros().items():
        _create(store, None, name, "MACRO", text.partition(f"CREATE MACRO {name}")[2], header_comment(text))
    create_views(store, standard_views().values(), None, (), {})


def _values(features: FeatureSet) -> list[exp.Expr]:
    return [
        *features.features.values(),
        exp.Coalesce(this=features.filter_reason(), expressions=[exp.Literal.string("")]),
    ]


def failing_sources(store: Store, features: FeatureSet) -> list[str]:
    """The sources that the set cannot count. It is found without an error, which would end the upgrade."""
    fails = " OR ".join(f"try({value.sql('duckdb')}) IS NULL" for value in _values(features))
    return store.column(f"SELECT DISTINCT source FROM contexts WHERE {fails} ORDER BY source")


def tally_digests(store: Store, name: str, features: FeatureSet) -> dict[str, int]:
    """By source, a number that changes with the set's stored counts."""
    if not store.has_table(store.schema_of(name), "stored_tallies"):
        return {}
    columns = ", ".join(map(identifier, features.features))
    return dict(
        store.rows(
            f"SELECT source, sum(hash({columns}, fine_form, excluded = 'filtered') * n::HUGEINT)"
            f" FROM {identifier(store.schema_of(name))}.stored_tallies GROUP BY source"
        )
    )


def _outdate_results(store: Store, name: str, before: dict[str, int], after: dict[str, int]) -> None:
    """Results that rest on other counts are kept, but no longer shown as current."""
    if outdated := [source for source in before if before[source] != after.get(source)]:
        store.execute(
            "UPDATE run_sources SET fingerprint = 'outdated' WHERE source IN ?"
            " AND run IN (SELECT run FROM run_records WHERE feature_set = ?)",
            [outdated, name],
        )


def _uninstall(store: Store, name: str) -> None:
    drop_objects(store, name)
    store.execute(f"DROP TABLE IF EXISTS {identifier(store.schema_of(name))}.stored_tallies")


def install_feature_set(store: Store, name: str, *, counts_live: bool = False) -> None:
    features, schema = stored_feature_set(store, name), identifier(store.schema_of(name))
    _uninstall(store, name)
    store.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
    views = views_for(features)
    comments = _feature_comments(features)
    own = {*views, "stored_tallies"}
    counting = [views.pop(one) for one in ("contexts", "observations", "fresh_tallies")]
    create_views(store, counting, name, own, comments)
    if counts_live:
        create_views(store, [LIVE_TALLIES], name, own, comments)
    else:
        store.execute(f"CREATE TABLE {schema}.stored_tallies AS SELECT * FROM {schema}.fresh_tallies")
    create_views(store, views.values(), name, own, comments)
    if (columns := _own_columns(store)) or features.features.keys() & NUMBER_TYPES:
        _add_own_columns(store, name, columns)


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
    after = tally_digests(store, name, features)
    if changed := sorted(source for source in after if before.get(source, after[source]) != after[source]):
        log.warning(
            "This release corrects the feature set %s's counts of %s. Run again whatever you computed with it.",
            *(name, ", ".join(changed)),
        )
    _outdate_results(store, name, before, after)


def reinstall_everything(store: Store) -> None:
    install_views(store)
    add_measures_to_older_sources(store)
    for source in store.column("SELECT source FROM source_records WHERE origin = 'full' AND corpus = 'wsj'"):
        store.execute(sql_text("db/gap_distances"), {"source": source})
    for source in store.column("SELECT source FROM source_records EXCEPT SELECT source FROM source_columns"):
        record_column_types(store, source)
    if columns := _own_columns(store):
        _add_own_columns(store, None, columns)
    for name in store.feature_sets():
        _reinstall(store, name)


def _delete_definition(store: Store, name: str) -> None:
    store.execute("DELETE FROM feature_set_records WHERE name = ?", [name])
    store.execute(sql_text("features/delete_unused_inventories"))
    computed = "SELECT run FROM run_records WHERE feature_set = ? EXCEPT SELECT run FROM run_evaluations"
    delete_runs(store, store.column(computed, [name]))


def add_feature_set(
    store: Store, name: str, definition: str, forms: str, where: str | None, replace: bool
) -> None:
    if not NAME.fullmatch(name):
        raise RefvarError("A feature set's name is a lower-case letter, then up to 39 letters, digits or _.")
    inventory = read_inventory(store, forms, own_labels(store))
    check_new_definition(store, definition, inventory.forms, where)
    with store.transaction():
        before = {}
        if name in store.feature_sets():
            if not replace:
                raise RefvarError(
                    f"There is already a feature set named {name}. Add --replace to replace it."
                )
            before = tally_digests(store, name, stored_feature_set(store, name))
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
        if before:
            _outdate_results(store, name, before, tally_digests(store, name, stored_feature_set(store, name)))


def drop_feature_set(store: Store, name: str) -> None:
    store.check_feature_set(name)
    with store.transaction():
        _outdate_results(store, name, dict.fromkeys(source_names(store), 0), {})
        _uninstall(store, name)
        _delete_definition(store, name)
        store.execute(f"DROP SCHEMA IF EXISTS {identifier(store.schema_of(name))}")
