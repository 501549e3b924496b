"""The whole schema and its views, as a script for another engine."""

from collections.abc import Iterator, Mapping

import sqlglot
from sqlglot import exp

from refvar import resources
from refvar.export.portable import name_parts, translated
from refvar.export.query import comment_lines, exported_features
from refvar.export.tables import MAPPING_TABLES, columns_of, rows_of, table_names
from refvar.featuresets.instantiate import standard_views, views_for
from refvar.featuresets.views import LIVE_TALLIES, View, in_dependency_order, references
from refvar.store.connection import Store, values_sql

Schema = list[exp.Identifier]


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
