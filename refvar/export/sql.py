"""`refvar export-sql`: one view, or a script with the whole schema, for another engine."""

from collections.abc import Iterator, Mapping

import sqlglot
from sqlglot import exp

from refvar import resources
from refvar.db.connection import Store, values_sql
from refvar.errors import RefvarError, check_choice
from refvar.export.plain_mentions import PlainMentions
from refvar.export.portable import DIALECTS, name_parts, translated
from refvar.export.query import comment_lines, exported_features, standalone
from refvar.export.tables import MAPPING_TABLES, columns_of, rows_of, table_names
from refvar.features.views import (
    LIVE_TALLIES,
    View,
    in_dependency_order,
    references,
    standard_views,
    views_for,
)

Schema = list[exp.Identifier]

# The others would be empty: they need an experiment, a corpus's text or stored results.
VIEWS_OF_MENTIONS = (
    *("category_counts", "category_entropy", "category_features", "category_ranks", "category_totals"),
    *("choices", "exclusions", "feature_entropy", "form_totals", "forms", "impossible_categories"),
    *("left_out_forms", "longitudinal_distribution", "mentions", "shrinkage_strength", "shrunk_distribution"),
    "sources",
)


def _within(schema: Schema, name: str) -> exp.Table:
    parts = [exp.to_identifier(name), *(part.copy() for part in reversed(schema))]
    return exp.Table(**dict(zip(("this", "db", "catalog"), parts, strict=False)))


def _create_schema(schema: Schema, dialect: str) -> str:
    return f"CREATE SCHEMA IF NOT EXISTS {'.'.join(translated(part, dialect) for part in schema)}"


def _tables(store: Store, dialect: str, schema: Schema) -> Iterator[str]:
    for table in table_names():
        if table == LIVE_TALLIES.name:
            continue
        lines, keys = [], []
        for column in columns_of(store, table):
            name = exp.to_identifier(column.name, quoted=True).sql(dialect)
            type = translated(exp.DataType.build(column.type, dialect="duckdb"), dialect)
            default = f" DEFAULT {column.default}" if column.default else ""
            lines.append(f"{name} {type}{'' if column.nullable else ' NOT NULL'}{default}")
            keys += [name] if column.is_key else []
        if keys and dialect != "spark":
            lines.append(f"PRIMARY KEY ({', '.join(keys)})")
        target, body = translated(_within(schema, table), dialect), ",\n  ".join(lines)
        yield f"CREATE TABLE {target} (\n  {body}\n){' USING parquet' if dialect == 'spark' else ''}"
        if table in MAPPING_TABLES:
            rows = sqlglot.parse_one(values_sql(rows_of(store, table)), read="duckdb")
            yield f"INSERT INTO {target} {translated(rows, dialect)}"


def _views(views: Mapping[str, View], dialect: str, own: Schema, others: Schema) -> Iterator[str]:
    views = in_dependency_order({**views, LIVE_TALLIES.name: LIVE_TALLIES})
    for name, view in views.items():
        query = view.query.copy()
        for table in references(query):
            for key, part in _within(own if table.name in views else others, table.name).args.items():
                table.set(key, part)
        target = translated(_within(own, name), dialect)
        yield f"{comment_lines(view.comment)}CREATE VIEW {target} AS\n{translated(query, dialect)}"


def schema_script(store: Store, dialect: str, features: str | None, schema: str | None) -> str:
    main = name_parts(schema, 2) if schema else []
    statements = [_create_schema(main, dialect)] if main else []
    statements += _tables(store, dialect, main)
    if dialect == "duckdb":
        statements += [text.strip() for text in resources.macros().values()]
    statements += _views(standard_views(), dialect, main, main)
    if features is not None:
        views = views_for(exported_features(store, features, dialect))
        name = f"{main[-1].name}_features_{features}" if main else f"features_{features}"
        own = [*main[:-1], exp.to_identifier(name, quoted=True)]
        statements += [_create_schema(own, dialect), *_views(views, dialect, own, main)]
    return ";\n\n".join(statements) + ";\n"


def export_sql(
    store: Store,
    view: str | None,
    dialect: str,
    features: str | None,
    schema: str | None,
    tables: Mapping[str, str],
    mentions: PlainMentions | None,
) -> str:
    check_choice("dialect", dialect, DIALECTS)
    if view is None:
        if mentions or tables:
            raise RefvarError("--all creates its own tables, so it takes neither --mentions nor --table.")
        return schema_script(store, dialect, features, schema)
    if view not in standard_views():
        raise RefvarError(f"There is no view named {view!r}. Views: {', '.join(sorted(standard_views()))}.")
    if features is not None and view == "impossible_categories":
        raise RefvarError(f"{view} is about the five standard features, so it takes no feature set.")
    if mentions and tables:
        raise RefvarError("Give either --mentions or --table, not both.")
    if mentions and view not in VIEWS_OF_MENTIONS:
        raise RefvarError(
            f"{view} needs more than a table of mentions. With --mentions: {', '.join(VIEWS_OF_MENTIONS)}."
        )
    found = standard_views()[view]
    query = exp.select("*").from_(view)
    if order := found.query.args.get("order"):
        query.set("order", order.copy())
    sql = standalone(
        store, query, dialect, features=features, schema=schema, tables=tables, mentions=mentions
    )
    return f"{comment_lines(f'{view}: {found.comment}')}{sql}\n"
