"""`refvar export-sql`: checks that the options fit together, and chooses what to write."""

from collections.abc import Mapping

from sqlglot import exp

from refvar.errors import RefvarError, check_choice
from refvar.export.plain_mentions import PlainMentions
from refvar.export.portable import DIALECTS
from refvar.export.query import comment_lines, standalone
from refvar.export.script import schema_script
from refvar.featuresets.instantiate import standard_views
from refvar.store.connection import Store

# The others would be empty: they need an experiment, a corpus's text or stored results.
VIEWS_OF_MENTIONS = (
    *("category_counts", "category_entropy", "category_features", "category_ranks", "category_totals"),
    *("exclusions", "feature_entropy", "form_totals", "forms", "impossible_categories"),
    *("left_out_forms", "longitudinal_distribution", "mentions", "shrinkage_strength", "shrunk_distribution"),
    "sources",
)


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
