"""Installs the views and macros, with their comments, and never replaces an object of the user's."""

from collections.abc import Collection, Iterable

from sqlglot import exp

from refvar import resources
from refvar.errors import RefvarError
from refvar.featuresets.instantiate import standard_views
from refvar.featuresets.views import View, column_comments, header_comment, references
from refvar.store.connection import Store, identifier, literal, values_sql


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


def drop_objects(store: Store, feature_set: str | None) -> None:
    owned = "FROM refvar_objects WHERE feature_set IS NOT DISTINCT FROM ?"
    for name, kind in store.rows(f"SELECT name, kind {owned}", [feature_set]):
        kind = "MACRO" if kind == "MACRO" else "VIEW"
        store.execute(f"DROP {kind} IF EXISTS {identifier(store.schema_of(feature_set))}.{identifier(name)}")
    store.execute(f"DELETE {owned}", [feature_set])


def create_views(
    store: Store,
    views: Iterable[View],
    feature_set: str | None,
    own: Collection[str],
    feature_comments: dict[str, str],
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
        comments = feature_comments | glossary["any"] | glossary.get(name, {})
        store.execute(
            ";".join(
                f"COMMENT ON COLUMN {identifier(schema)}.{name}.{identifier(column)} IS {literal(comments[column])}"
                for column in columns
            )
        )


def install_views(store: Store) -> None:
    drop_objects(store, None)
    for name, text in resources.macros().items():
        _create(store, None, name, "MACRO", text.partition(f"CREATE MACRO {name}")[2], header_comment(text))
    create_views(store, standard_views().values(), None, (), {})
