"""`refvar export-sql`: checks that the options fit together, and chooses what to write."""

from collections.abc import Mapping, Sequence

from refvar.errors import RefvarError, check_choice
from refvar.export.plain_mentions import PlainMentions
from refvar.export.portable import DIALECTS
from refvar.export.query import view_query
from refvar.export.script import schema_script
from refvar.store.connection import Store


def _column_mapping(columns: str | Sequence[str] | Mapping[str, str]) -> dict[str, str]:
    if isinstance(columns, Mapping):
        pairs = list(columns.items())
    else:
        entries = columns.split(",") if isinstance(columns, str) else columns
        pairs = [(entry.partition("=")[0], entry.split("=", 1)[-1].strip()) for entry in entries]
    mapping = {ours.strip().lower(): theirs for ours, theirs in pairs}
    if len(mapping) < len(pairs) or not all(mapping) or not all(mapping.values()):
        raise RefvarError("--columns takes NAME or OURS=YOURS, once for each name, separated by commas.")
    return mapping


def export_sql(
    store: Store,
    view: str | None,
    dialect: str,
    features: str | None,
    schema: str | None,
    tables: Mapping[str, str] | None,
    mentions: str | None,
    columns: str | Sequence[str] | Mapping[str, str] | None,
    labels: Mapping[str, str] | None,
    name: str | None,
) -> str:
    check_choice("dialect", dialect, DIALECTS)
    plain = None
    if mentions is not None:
        plain = PlainMentions(
            mentions, None if columns is None else _column_mapping(columns), labels or {}, name
        )
    elif columns is not None or labels or name is not None:
        raise RefvarError(
            "--columns, --label and --name describe a table of mentions. Name it with --mentions."
        )
    if view is not None:
        return view_query(
            store, view, dialect, features=features, schema=schema, tables=tables, mentions=plain
        )
    if plain or tables:
        raise RefvarError("--all creates its own tables, so it takes neither --mentions nor --table.")
    return schema_script(store, dialect, features, schema)
