"""Window functions in a feature. They look at the mentions of one source, excluded ones too."""

from collections.abc import Callable, Mapping

import sqlglot
from sqlglot import exp

from refvar.columns import MEASURES
from refvar.db.column_types import ColumnType
from refvar.errors import RefvarError

# What only a window may name, since it is about other mentions. They are in terms of the contexts view.
IN_WINDOWS = {
    "form": "CASE original_fine_form WHEN 'demonstrative' THEN 'description'"
    " WHEN 'demonstrative_pronoun' THEN 'pronoun' WHEN 'empty' THEN 'zero' ELSE original_fine_form END",
    "excluded": "mention_excluded",
    "text": "original_text",
}
BY_POSITION = "try_cast(extra['position'] AS DOUBLE)"
WHOLE = [column.name for column in MEASURES if column.type == "BIGINT"]
NEEDS_AN_ORDER = (exp.Lag, exp.Lead, exp.RowNumber, exp.FirstValue, exp.LastValue, exp.NthValue, exp.Ntile)


def _parsed(sql: str) -> exp.Expr:
    return sqlglot.parse_one(sql, read="duckdb")


def over_mentions(
    written: exp.Window,
    resolved: Callable[[exp.Expr, Mapping[str, exp.Expr]], exp.Expr],
    known: Mapping[str, exp.Expr],
    types: Mapping[str, ColumnType],
) -> exp.Expr:
    """NULL for a slot, for a tally, and for a mention that has no place in the window's order."""
    if written.find_ancestor(exp.Window) or written.alias:
        raise RefvarError(f"Write out the window of {written.sql('duckdb')}, with no window inside it.")
    numbers = {
        name: _parsed(
            f"try_cast(extra[{exp.Literal.string(name).sql('duckdb')}] AS {'BIGINT' if name in WHOLE else 'DOUBLE'})"
        )
        for name in (column.name.lower() for column in written.find_all(exp.Column))
        if name not in known and types.get(name, ColumnType(name in WHOLE)).is_number
    }
    window = resolved(
        written.copy(), {**known, **numbers, **{name: _parsed(sql) for name, sql in IN_WINDOWS.items()}}
    ).this
    parts = window.args.get("partition_by") or [exp.column("document")]
    window.set("partition_by", [exp.column("source"), *parts])
    order = window.args.get("order")
    keys = [one.this.copy() for one in order.expressions] if order else []
    if window.this.find(*NEEDS_AN_ORDER) or (
        window.args.get("spec") and window.args["spec"].text("kind").upper() == "ROWS"
    ):
        # Ties must not be broken by chance.
        further = [exp.Ordered(this=_parsed(sql), nulls_first=False) for sql in (BY_POSITION, "id")]
        window.set("order", exp.Order(expressions=[*(order.expressions if order else []), *further]))
        keys = keys or [_parsed(BY_POSITION)]
    is_placed = [key.is_(exp.null()).not_() for key in (*keys, *(part.copy() for part in parts))]
    return exp.case().when(exp.and_(_parsed("unit = 'mention' AND mention_count = 1"), *is_placed), window)
