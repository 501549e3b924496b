"""Admits a user's feature to another engine only if every part of it is known to mean the same there."""

from collections.abc import Iterable
from enum import Enum, auto

import sqlglot
from sqlglot import exp

from refvar.columns import NUMBER_TYPES
from refvar.errors import RefvarError
from refvar.export.portable import bytewise
from refvar.featuresets.definition import FeatureSet


class Kind(Enum):
    TEXT = auto()
    BOOLEAN = auto()
    INTEGER = auto()
    # Exact in DuckDB, and a double once translated: the same to compare with, but not to compute with.
    DECIMAL = auto()
    DOUBLE = auto()
    NULL = auto()


NUMBERS = (Kind.DOUBLE, Kind.DECIMAL, Kind.INTEGER)


class _Unportable(Exception):
    def __init__(self, part: exp.Expr, why: str) -> None:
        super().__init__(f"{part.sql('duckdb')} {why}")


def _common(node: exp.Expr, parts: Iterable[exp.Expr | None]) -> Kind:
    kinds = {_kind(part) for part in parts if part is not None} - {Kind.NULL}
    if kinds and kinds <= set(NUMBERS):
        return next(kind for kind in NUMBERS if kind in kinds)
    if len(kinds) > 1:
        raise _Unportable(node, "mixes types, which each engine converts in its own way. Add a cast")
    return next(iter(kinds), Kind.NULL)


def _expect(node: exp.Expr, parts: Iterable[exp.Expr | None], *accepted: Kind) -> Kind:
    kind = _common(node, parts)
    if kind not in accepted:
        raise _Unportable(node, f"is not known to give the same on a value of type {kind.name.lower()}")
    return kind


def _cast(node: exp.Cast) -> Kind:
    kind = _kind(node.this)
    if node.to.is_type("text", "varchar") and not node.to.expressions:
        if kind in (Kind.DOUBLE, Kind.DECIMAL):
            raise _Unportable(
                node.this, "is a fraction, which each engine prints in its own way. Use // or a comparison"
            )
        return Kind.TEXT
    if node.to.is_type("double") and kind is not Kind.BOOLEAN:
        return Kind.DOUBLE
    is_whole = kind in (Kind.INTEGER, Kind.NULL) or isinstance(node.this.unnest(), exp.Floor | exp.Ceil)
    if node.to.is_type("int", "bigint") and is_whole:
        return Kind.INTEGER
    raise _Unportable(node, "is a cast that the engines do differently. To round, cast floor() or ceil()")


def _arithmetic(node: exp.Expr) -> Kind:
    parts = list(node.iter_expressions())
    if isinstance(node, exp.Div | exp.IntDiv | exp.Mod):
        if not isinstance(node.right, exp.Literal) or not node.right.is_number or not float(node.right.name):
            raise _Unportable(node, "may divide by zero, which the engines treat differently")
        if not isinstance(node, exp.Div):
            return _expect(node, parts, Kind.INTEGER)
        _expect(node, parts, *NUMBERS)
        return Kind.DOUBLE
    return _expect(node, parts, Kind.INTEGER, Kind.DOUBLE)


def _comparison(node: exp.Expr) -> Kind:
    parts = list(node.iter_expressions())
    if any(isinstance(part, exp.Predicate | exp.Not) for part in parts):
        raise _Unportable(node, "needs parentheses, since the engines rank its operators differently")
    is_ordering = isinstance(node, exp.GT | exp.GTE | exp.LT | exp.LTE | exp.Between)
    if _common(node, parts) is Kind.TEXT and is_ordering:
        node.meta["orders_text"] = True
    return Kind.BOOLEAN


def _case(node: exp.Case) -> Kind:
    conditions = [branch.this for branch in node.args["ifs"]]
    if node.this:
        _common(node, [node.this, *conditions])
    else:
        _expect(node, conditions, Kind.BOOLEAN)
    return _common(node, [*(branch.args["true"] for branch in node.args["ifs"]), node.args.get("default")])


def _is_count(node: exp.Expr | None) -> bool:
    return node is None or (isinstance(node, exp.Literal) and node.is_int and int(node.name) > 0)


def _kind(node: exp.Expr) -> Kind:
    parts = list(node.iter_expressions())
    match node:
        case exp.Null():
            return Kind.NULL
        case exp.Boolean():
            return Kind.BOOLEAN
        case exp.Literal() if node.is_string:
            return Kind.TEXT
        case exp.Literal():
            return Kind.INTEGER if node.is_int else Kind.DECIMAL
        case exp.Column() if node.name != "extra":
            return Kind.INTEGER if node.name in NUMBER_TYPES else Kind.TEXT
        case exp.Bracket() if node.this.name == "extra" and node.expressions[0].is_string:
            return Kind.TEXT
        case exp.Paren():
            return _kind(node.this)
        case exp.Cast() if not isinstance(node, exp.TryCast):
            kind = _cast(node)
            node.meta["reads_number"] = kind is Kind.DOUBLE and _kind(node.this) is Kind.TEXT
            return kind
        case exp.And() | exp.Or() | exp.Not():
            return _expect(node, parts, Kind.BOOLEAN)
        case (
            exp.Is() | exp.In() | exp.Between() | exp.EQ() | exp.NEQ() | exp.NullSafeEQ() | exp.NullSafeNEQ()
        ):
            return _comparison(node)
        case exp.GT() | exp.GTE() | exp.LT() | exp.LTE():
            return _comparison(node)
        case exp.Add() | exp.Sub() | exp.Mul() | exp.Div() | exp.IntDiv() | exp.Mod():
            return _arithmetic(node)
        case exp.Least() | exp.Greatest():
            kind = _expect(node, parts, *NUMBERS, Kind.TEXT)
            node.meta["orders_text"] = kind is Kind.TEXT
            return kind
        case exp.Neg() | exp.Abs():
            return _expect(node, parts, *NUMBERS)
        case exp.Floor() | exp.Ceil() if len(parts) == 1:
            _expect(node, parts, *NUMBERS)
            return Kind.DOUBLE
        case exp.Case():
            return _case(node)
        case exp.If():
            _expect(node, [node.this], Kind.BOOLEAN)
            return _common(node, [node.args["true"], node.args.get("false")])
        case exp.Coalesce() | exp.Nullif():
            return _common(node, parts)
        case exp.Lower() | exp.Concat() | exp.DPipe() | exp.Replace():
            return _expect(node, parts, Kind.TEXT)
        case exp.Trim() if not node.args.get("position"):
            return _expect(node, parts, Kind.TEXT)
        case exp.Left() | exp.Substring() if all(_is_count(part) for part in parts if part is not node.this):
            return _expect(node, [node.this], Kind.TEXT)
        case exp.Length():
            _expect(node, parts, Kind.TEXT)
            return Kind.INTEGER
        # A backslash in a pattern is an escape everywhere but in DuckDB.
        case exp.Like() if node.expression.is_string and "\\" not in node.expression.name:
            _expect(node, parts, Kind.TEXT)
            return Kind.BOOLEAN
        case exp.StartsWith() | exp.Contains():
            _expect(node, parts, Kind.TEXT)
            return Kind.BOOLEAN
    raise _Unportable(node, "is not known to give the same result there")


def _strict_number(text: exp.Expr) -> exp.Expr:
    """Outside its ANSI mode, Spark would cast text that is no number to NULL."""
    template = """CASE WHEN :text IS NOT NULL AND try_cast(:text AS DOUBLE) IS NULL
        THEN error(concat('refvar: not a number: ', :text)) ELSE try_cast(:text AS DOUBLE) END"""
    return sqlglot.parse_one(template, read="duckdb").transform(
        lambda node: exp.paren(text) if isinstance(node, exp.Placeholder) else node
    )


def _portable(what: str, original: exp.Expr, dialect: str, *accepted: Kind) -> exp.Expr:
    value = original.copy()
    try:
        _expect(value, [value], *accepted)
    except _Unportable as error:
        raise RefvarError(
            f"The {what} cannot be exported to {dialect}: {error}. Rewrite it, or compute it "
            "as a column of your table."
        ) from None
    for node in reversed(list(value.dfs())):
        if dialect == "postgres" and node.meta.get("orders_text"):
            node.set("this", bytewise(node.this))
        elif dialect == "spark" and node.meta.get("reads_number"):
            node.replace(_strict_number(node.this))
    return value


def portable_features(features: FeatureSet, dialect: str) -> FeatureSet:
    if dialect == "duckdb":
        return features
    values = {
        name: _portable(f"feature {name}", value, dialect, Kind.TEXT)
        for name, value in features.features.items()
    }
    where = None if features.where is None else _portable("condition", features.where, dialect, Kind.BOOLEAN)
    return FeatureSet(values, features.inventory, where)
