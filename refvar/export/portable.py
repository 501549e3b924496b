"""Writes a DuckDB query for another engine, and refuses a feature that might mean something else there."""

import re
from collections.abc import Iterable
from enum import Enum, auto

import sqlglot
from sqlglot import exp

from refvar.columns import NUMBER_TYPES
from refvar.errors import RefvarError
from refvar.features.definition import FeatureSet

DIALECTS = ("duckdb", "postgres", "spark")
# Set in a node's `meta`: its text is ASCII wherever the result matters.
ASCII_ONLY = "ascii_only"
# PostgreSQL sorts text by locale, so every sort key must be known to be text or not.
TEXT_KEYS = {"category", "feature", "form", "predictor", "signature", "slot", "source"}
OTHER_KEYS = {
    *("end_word", "n", "ordinal", "paragraph", "place", "position", "row_order", "sentence", "split"),
    *("start_word", "strength", "value"),
}
# What DuckDB's trim removes. The others remove only the first.
SPACES = " \u00a0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
# What \s matches in DuckDB. The others match more.
REGEX_SPACE = r"[\t\n\f\r ]"
# Its last argument without a keyword names the table, as in {{ source('corpus', 'mentions') }}.
DBT_CALL = re.compile(
    r"""\{\{ *\w+\( *(?:['"][\w.-]+['"] *, *)?['"](?P<name>[\w.-]+)['"](?: *, *\w+ *= *[\w'".]+)* *\) *\}\}"""
)
NAME_PART = r'"(?:[^"]|"")+"|`(?:[^`]|``)+`|[^."`]+'


def _call(name: str, *arguments: exp.Expr | str) -> exp.Expr:
    """A function that sqlglot writes as it stands."""
    values = [exp.Literal.string(one) if isinstance(one, str) else one for one in arguments]
    return exp.Anonymous(this=name, expressions=values)


def _collated(text: exp.Expr, collation: str) -> exp.Expr:
    return exp.paren(exp.Collate(this=exp.paren(text), expression=exp.to_identifier(collation, quoted=True)))


def bytewise(text: exp.Expr) -> exp.Expr:
    """Text that PostgreSQL orders as the other engines do."""
    return _collated(text, "C")


def _lower(text: exp.Expr, dialect: str) -> exp.Expr:
    # DuckDB lowers letter by letter. These are the two letters that the full Unicode rules treat otherwise.
    text = _call("TRANSLATE", text, "\u0130\u03a3", "i\u03c3")
    if dialect == "spark":
        return _call("LOWER", text)
    return _collated(_call("LOWER", _collated(text, "und-x-icu")), "default")


def _for_either(node: exp.Expr, dialect: str) -> exp.Expr:
    match node:
        case exp.Literal() if node.is_number and not node.is_int:
            return exp.cast(node.copy(), "DOUBLE")
        case exp.Trim() if not node.args.get("position"):
            return _call("BTRIM", node.this, node.expression or SPACES)
        case exp.Lower() if not node.meta.get(ASCII_ONLY):
            return _lower(node.this, dialect)
        case exp.ConcatWs():
            return _call("CONCAT_WS", *node.expressions)
        case exp.Concat():
            return _call("CONCAT_WS", "", *node.expressions)
        case exp.Avg() | exp.StddevSamp() if isinstance(node.this, exp.Order):
            # The order only fixes the last bits of the sum.
            return type(node)(this=node.this.this)
        case exp.RegexpReplace() if node.text("modifiers") == "g" and node.expression.is_string:
            pattern = node.expression.name.replace(r"\s", REGEX_SPACE)
            flags = ["g"] if dialect == "postgres" else []
            return _call("REGEXP_REPLACE", node.this, pattern, node.args["replacement"], *flags)
    return node


def _for_postgres(node: exp.Expr) -> exp.Expr:
    match node:
        case exp.DataType() if node.is_type("map"):
            return exp.DataType.build("JSONB", dialect="postgres")
        case exp.Map():
            pairs = zip(node.keys, node.values, strict=True)
            return _call("JSONB_BUILD_OBJECT", *(part for pair in pairs for part in pair))
        case exp.Bracket():
            return _call("JSONB_EXTRACT_PATH_TEXT", node.this, *node.expressions)
        # Above a WITH step the planner guesses that a plain test keeps 1 row in 200, and then joins in
        # quadratic time. Of a function it guesses half.
        case exp.Where() if not isinstance(node.this, exp.Boolean | exp.Case):
            node.set("this", _call("COALESCE", node.this, exp.false()))
        # Where it expects one row, it would otherwise count all over again for each row that it finds.
        case exp.CTE() if node.this.find(exp.Group):
            node.set("materialized", True)
        case exp.Explode() if isinstance(node.this, exp.GenerateSeries):
            return node.this
        case exp.IntDiv():
            return exp.cast(_call("DIV", node.this, node.expression), "BIGINT")
        case exp.Contains():
            return exp.paren(_call("STRPOS", node.this, node.expression) > 0)
        case exp.Anonymous() if node.name.lower() == "error":
            # Plain SQL cannot raise here, but a failed cast shows the text.
            return exp.cast(node.expressions[0], "BOOLEAN")
        case exp.Ordered() if isinstance(node.this, exp.Column) and node.this.name not in OTHER_KEYS:
            if node.this.name not in TEXT_KEYS:
                raise RefvarError(f"Cannot tell whether PostgreSQL sorts {node.this.name} as DuckDB does.")
            node.set("this", bytewise(node.this))
    return node


def _for_spark(node: exp.Expr) -> exp.Expr:
    match node:
        case exp.Bracket():
            return _call("TRY_ELEMENT_AT", node.this, *node.expressions)
        case exp.Anonymous() if node.name.lower() == "error":
            return _call("RAISE_ERROR", *node.expressions)
        # Spark reads `OVER a - b` as a window named a-b.
        case exp.Window() if node.alias and isinstance(node.parent, exp.Sub):
            return exp.paren(node)
        # Spark fills in ${name} before it parses, even between quotes.
        case exp.Literal() if node.is_string and "${" in node.name:
            return _call("CONCAT", *re.split(r"(?<=\$)(?=\{)", node.name))
        case exp.Identifier() if "${" in node.name:
            raise RefvarError(f"Spark would take part of the name {node.name!r} for a variable. Rename it.")
    return node


def translated(tree: exp.Expr, dialect: str) -> str:
    holder = exp.paren(tree)
    if dialect != "duckdb":
        # Children first, so that a replacement is built from parts that are already translated.
        for node in reversed(list(holder.this.dfs())):
            parent, key, index = node.parent, node.arg_key, node.index
            new = _for_either(node, dialect)
            new = _for_postgres(new) if dialect == "postgres" else _for_spark(new)
            if new is not node and parent is not None and key is not None:
                parent.set(key, new, index)
    try:
        return holder.this.sql(
            dialect, pretty=True, comments=False, unsupported_level=sqlglot.ErrorLevel.RAISE
        )
    except sqlglot.errors.UnsupportedError as error:
        raise RefvarError(f"This query cannot be written for {dialect}: {error}") from error


def name_parts(name: str, most: int) -> list[exp.Identifier]:
    """`a.b` as quoted identifiers. A part that holds a dot goes in double quotes or backticks."""
    parts = re.findall(NAME_PART, name)
    if ".".join(parts) != name or not 0 < len(parts) <= most or not name.isprintable():
        raise RefvarError(
            f"Cannot read {name!r} as a name of up to {most} parts, joined by dots. "
            "Put a part that holds a dot in double quotes."
        )
    texts = [part[1:-1].replace(part[0] * 2, part[0]) if part[0] in '"`' else part for part in parts]
    return [exp.Identifier(this=text, quoted=True) for text in texts]


def table_named(name: str) -> exp.Table:
    """A dbt expression, such as {{ ref('m') }}, stays as it is."""
    if called := DBT_CALL.fullmatch(name.strip()):
        return exp.Table(this=exp.Var(this=called[0]))
    return exp.Table(**dict(zip(("this", "db", "catalog"), reversed(name_parts(name, 3)), strict=False)))


def plain_name(table: str) -> str:
    """Without its schema, or dbt's braces."""
    called = DBT_CALL.fullmatch(table.strip())
    return called["name"] if called else name_parts(table, 3)[-1].name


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
