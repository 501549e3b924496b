"""Gives a user's expression the types that the load found, and one meaning for a missing value."""

import re
from collections.abc import Callable, Iterator, Mapping

import sqlglot
from sqlglot import exp

from refvar.columns import ANNOTATIONS, FEATURES, GIVENNESS, MISSING, NUMBER_TYPES
from refvar.db.column_types import ColumnType
from refvar.errors import RefvarError

COMPUTING = (
    *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Neg, exp.Pow),
    *(exp.Floor, exp.Ceil, exp.Round, exp.Trunc, exp.Abs, exp.Sign, exp.Ln, exp.Log, exp.Exp, exp.Sqrt),
)
EXTREMES = (exp.Greatest, exp.Least, exp.ArrayMax, exp.ArrayMin)
ORDERING = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.Array, *EXTREMES)
EQUATING = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In)
PASSING_NULL = (
    *(exp.Column, exp.Identifier, exp.Literal, exp.Paren, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between),
    *(exp.Cast, exp.DataType, *COMPUTING),
)
MAY_BE_UNKNOWN = (*FEATURES, *GIVENNESS, "antecedent_role")


def _filled(template: str, **values: exp.Expr) -> exp.Expr:
    return sqlglot.parse_one(template, read="duckdb").transform(
        lambda node: values[node.name].copy() if isinstance(node, exp.Placeholder) else node
    )


def _operands(node: exp.Expr) -> list[exp.Expr]:
    if isinstance(node, exp.Case):
        return [node.this, *(branch.this for branch in node.args["ifs"])] if node.this else []
    return list(node.iter_expressions()) if isinstance(node, COMPUTING + ORDERING + EQUATING) else []


def _values(node: exp.Expr | None) -> Iterator[exp.Expr]:
    """The node, or the parts whose value it hands on."""
    match node:
        case exp.Case():
            parts = [*node.args["ifs"], node.args.get("default")]
        case exp.If():
            parts = [node.args["true"], node.args.get("false")]
        case exp.Paren() | exp.Coalesce() | exp.Greatest() | exp.Least() | exp.Array():
            parts = list(node.iter_expressions())
        case _:
            yield from [node] if isinstance(node, exp.Expr) and not isinstance(node, exp.Null) else []
            return
    for part in parts:
        yield from _values(part)


def _own_column(node: exp.Expr) -> str | None:
    """The user's column that the value is, or is cut from."""
    if isinstance(node, exp.Bracket):
        return node.expressions[0].name if node.this.name.endswith("extra") else None
    if isinstance(node, exp.Func) and not isinstance(node, (exp.Cast, exp.Length, *COMPUTING)):
        return next(filter(None, map(_own_column, _values(node.args.get("this")))), None)
    return None


def _is_number(node: exp.Expr) -> bool:
    if isinstance(node, exp.Cast):
        return node.to.is_type(*exp.DataType.NUMERIC_TYPES)
    if isinstance(node, exp.Nullif):
        return _is_number(node.this)
    is_our_column = isinstance(node, exp.Column) and node.name in NUMBER_TYPES
    return node.is_number or is_our_column or isinstance(node, (*COMPUTING, exp.Length))


def _is_quoted_number(node: exp.Expr) -> bool:
    return node.is_string and bool(re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?", node.name))


class _Typing:
    def __init__(self, types: Mapping[str, ColumnType], is_new: bool) -> None:
        self.types, self.is_new = types, is_new

    def _needs_numbers(self, node: exp.Expr, values: list[exp.Expr]) -> bool:
        if isinstance(node, COMPUTING) or any(map(_is_number, values)):
            return True
        # A column that no source has now may come back, and must not then order 9 after 10.
        own = [
            self.types.get(name, ColumnType(isinstance(node, ORDERING)))
            for name in map(_own_column, values)
            if name
        ]
        if not isinstance(node, ORDERING):
            return len(own) == len(values) and all(one.is_number for one in own)
        others_fit = all(
            _own_column(value) or _is_quoted_number(value) or _has_comma(value) for value in values
        )
        return others_fit and any(one.has_numbers or one.is_damaged for one in own)

    def _as_number(self, value: exp.Expr) -> exp.Expr:
        name = _own_column(value)
        if _is_quoted_number(value):
            return exp.Literal.number(value.name)
        if self.is_new and value.is_string:
            raise RefvarError(
                f"{value.sql('duckdb')} is text, but is used as a number. Write decimals with a point."
            )
        if name in [annotation.name for annotation in ANNOTATIONS]:
            # A table may code its gender as 1 and 2. That must not stop a corpus that says Fem from loading.
            return _filled("cast(CASE WHEN :text < 'A' THEN :text END AS DOUBLE)", text=value)
        if (
            name
            and self.is_new
            and isinstance(value, exp.Bracket)
            and self.types.get(name, ColumnType()).text_in
        ):
            raise RefvarError(
                f"{self.types[name].why_text(name)} Correct the file, or write cast({name} AS TEXT)."
            )
        return exp.cast(value, "DOUBLE") if name or isinstance(value, exp.Column) else value

    def apply(self, node: exp.Expr) -> None:
        operands = _operands(node)
        missing = [one for one in operands if one.is_string and one.name in MISSING]
        if (
            missing
            and not isinstance(node, COMPUTING + ORDERING)
            and exp.column("original_text") not in operands
        ):
            # So `= 'unknown'` and `= 'NA'` find what IS NULL finds.
            for one in (one for one in operands if one in missing or not one.is_string):
                known = exp.cast(one, "TEXT") if any(map(_is_number, _values(one))) else one
                one.replace(
                    _filled("'unknown'" if one.is_string else "coalesce(:known, 'unknown')", known=known)
                )
            return
        values = [value for operand in operands for value in _values(operand)]
        if operands and self._needs_numbers(node, values):
            for value in (value for value in values if not _is_number(value)):
                value.replace(self._as_number(value))
        if isinstance(node, exp.IntDiv) and any(
            cast.to.is_type("double") for cast in node.find_all(exp.Cast)
        ):
            # On a DOUBLE, // would keep the fraction.
            node.replace(_filled("cast(floor((:left) / :right) AS BIGINT)", left=node.left, right=node.right))


def _has_comma(node: exp.Expr) -> bool:
    return node.is_string and bool(re.fullmatch(r"-?[0-9]+,[0-9]+", node.name))


def typed(expression: exp.Paren, types: Mapping[str, ColumnType], *, is_new: bool) -> exp.Paren:
    """Changes it in place. Own columns are stored as text, so those that it computes with are cast to numbers.

    Only a new expression is refused if such a column has words. A stored one fails on the source that has them.
    """
    typing = _Typing(types, is_new)
    for node in reversed(list(expression.dfs())):
        typing.apply(node)
    for column in list(expression.find_all(exp.Column)):
        if (
            column.name in MAY_BE_UNKNOWN
            and column.find_ancestor(exp.Predicate)
            and not isinstance(column.parent, exp.Nullif)
        ):
            column.replace(_filled("nullif(:column, 'unknown')", column=column))
    return expression


def as_text(value: exp.Expr) -> exp.Expr:
    """A feature's value. The greatest or least of some columns keeps its own spelling, so 10 does not become 10.0."""
    extreme = value.unnest()
    numbers = list(_values(extreme)) if isinstance(extreme, EXTREMES) else []
    if not any(isinstance(one, exp.Cast) and one.to.is_type("double") for one in numbers):
        return exp.cast(value, "TEXT")
    spellings = (one.this if isinstance(one, exp.Cast) else one for one in numbers)
    branches = [
        exp.If(this=one.copy(), true=exp.cast(text, "TEXT"))
        for one, text in zip(numbers, spellings, strict=True)
    ]
    return exp.Case(this=extreme.copy(), ifs=branches)


def _inputs(value: exp.Expr) -> Iterator[list[str]]:
    """The columns that it is made from. Those that stand in for each other, in a coalesce, are listed together."""
    columns = [column.name.lower() for column in value.find_all(exp.Column)]
    if isinstance(value, exp.Bracket) and columns == ["extra"]:
        yield [value.expressions[0].name]
    elif isinstance(value, exp.Column) or (
        isinstance(value, exp.Coalesce)
        and all(isinstance(one, exp.Column) for one in value.iter_expressions())
    ):
        yield columns
    elif not isinstance(value, exp.Window):
        for part in value.iter_expressions():
            yield from _inputs(part)


def sources_lacking_an_input(feature: exp.Expr, sources_without: Callable[[str], list[str]]) -> list[str]:
    """There it must be unknown. None are listed if a NULL makes it so anyway, as it does in arithmetic."""
    if all(isinstance(node, PASSING_NULL) for node in feature.walk()):
        return []
    each = (set.intersection(*(set(sources_without(name)) for name in names)) for names in _inputs(feature))
    return sorted(set().union(*each))
