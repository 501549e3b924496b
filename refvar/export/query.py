"""One view as a self-contained query, for refvar's tables, tables like them, or a plain table of mentions."""

import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import replace

import sqlglot
from sqlglot import exp

from refvar.db.connection import Store, identifier, literal, values_sql
from refvar.db.forms import declared_labels, own_labels, read_inventory
from refvar.errors import RefvarError, check_choice
from refvar.export.plain_mentions import USERS_TABLE, PlainMentions, mention_steps, stop_if
from refvar.export.portable import name_parts, portable_features, table_named, translated
from refvar.export.tables import CHAIN_RULES, MAPPING_TABLES, columns_of, laid_out_like, rows_of, table_names
from refvar.features.definition import FeatureSet, stored_feature_set
from refvar.features.views import LIVE_TALLIES, View, inlined, references, standard_views, views_for

# The prefix by which a step reads the table that it stands in for.
UNCHECKED = "unchecked_"


def comment_lines(text: str) -> str:
    return "".join(f"-- {line}\n" for line in textwrap.wrap(text, 110))


def exported_features(store: Store, name: str | None, dialect: str) -> FeatureSet:
    if name is not None:
        store.check_feature_set(name)
    return portable_features(stored_feature_set(store, name), dialect)


def _step(name: str, sql: str) -> View:
    return View(name, "", sqlglot.parse_one(sql, read="duckdb", into=exp.Select))


def _mapping(store: Store, table: str, added: Iterable[tuple] = ()) -> View:
    names = ", ".join(identifier(column.name) for column in columns_of(store, table))
    return _step(
        table,
        f"SELECT * FROM ({values_sql(dict.fromkeys([*rows_of(store, table), *added]))}) AS listed ({names})",
    )


def _empty(store: Store, table: str) -> View:
    return _step(table, f"SELECT {laid_out_like(store, table, {})} WHERE FALSE")


def _checked(store: Store, table: str) -> View:
    """A table that refvar did not load may hold forms that the views would leave out unnoticed."""
    known = [*store.column("SELECT DISTINCT fine_form FROM form_inventories ORDER BY 1"), *own_labels(store)]
    problem = (
        f"CASE WHEN excluded IS NULL AND coalesce(fine_form, '') NOT IN ({', '.join(map(literal, known))})"
        f" THEN concat('unknown fine_form ', coalesce(fine_form, 'NULL'), ' in {table}') END"
    )
    return _step(table, f"SELECT * FROM {UNCHECKED}{table} WHERE {stop_if(problem)}")


def _name_inner_steps(query: exp.Query) -> None:
    """For Spark, sqlglot moves every WITH to the top, where two views' steps may share a name."""
    for step in query.ctes:
        names = {inner.alias: f"{step.alias}__{inner.alias}" for inner in step.this.find_all(exp.CTE)}
        for table in step.this.find_all(exp.Table):
            if table.name in names:
                table.set("alias", table.args.get("alias") or exp.TableAlias(this=table.this.copy()))
                table.set("this", exp.to_identifier(names[table.name]))
        for inner in step.this.find_all(exp.CTE):
            inner.args["alias"].set("this", exp.to_identifier(names[inner.alias]))


def _point(query: exp.Query, tables: Mapping[str, str], schema: str | None) -> None:
    """Done after inlining, since a user's table may well be named like a view."""
    steps = {step.alias.lower() for step in query.find_all(exp.CTE)}
    for table in references(query):
        own = table.name.removeprefix(UNCHECKED)
        target = table_named(tables[own]) if own in tables else exp.table_(own)
        if schema and not target.db and isinstance(target.this, exp.Identifier):
            for key, part in zip(("db", "catalog"), reversed(name_parts(schema, 2)), strict=False):
                target.set(key, part)
        if not target.db and target.name.lower() in steps:
            raise RefvarError(f"The query has a step named {target.name}. Give your table's schema too.")
        target.set("alias", table.args.get("alias") or exp.TableAlias(this=table.this.copy()))
        table.replace(target)


def standalone(
    store: Store,
    query: exp.Query,
    dialect: str,
    *,
    features: str | None = None,
    schema: str | None = None,
    tables: Mapping[str, str] | None = None,
    mentions: PlainMentions | None = None,
) -> str:
    """`query` with the views that it reads inlined. In `tables`, an empty name means an empty table."""
    tables = dict(tables or {})
    readable = [name for name in table_names() if name != LIVE_TALLIES.name]
    for name in tables:
        check_choice("table", name, readable)
    views = standard_views() | {LIVE_TALLIES.name: LIVE_TALLIES}
    chosen = exported_features(store, features, dialect)
    views |= {name: _mapping(store, name) for name in (*MAPPING_TABLES, *CHAIN_RULES) if name not in tables}
    if features is None and mentions and mentions.forms and mentions.counts_its_forms:
        inventory = read_inventory(store, mentions.forms, declared_labels(store, mentions.forms))
        chosen = replace(chosen, inventory=inventory.name)
        views["form_inventories"] = _mapping(store, "form_inventories", inventory.rows())
    views |= views_for(chosen)
    if chosen.where is None:
        # Otherwise a query of answers alone would need a table of mentions too.
        views["filtered_slots"] = _step("filtered_slots", "SELECT '' AS source, '' AS slot WHERE FALSE")
    if not mentions and "form_inventories" not in tables:
        views |= {name: _checked(store, name) for name in ("mention_records", "response_records")}
    views |= {name: _empty(store, name) for name in tables if not tables[name]}
    if mentions:
        steps = mention_steps(
            store, mentions, replace(stored_feature_set(store, features), inventory=chosen.inventory)
        )
        views |= {name: _empty(store, name) for name in readable if name not in views}
        views |= {name: View(name, "", step) for name, step in steps.items()}
        tables = {USERS_TABLE: mentions.table}
    elif schema is None and not tables and dialect == "duckdb" and store.schema != "main":
        schema = identifier(store.schema)
    whole = inlined(query, views)
    _name_inner_steps(whole)
    _point(whole, tables, schema)
    return translated(whole, dialect)
