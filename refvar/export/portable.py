"""Writes a DuckDB query for another engine, correcting what sqlglot would let change its meaning."""

import re

import sqlglot
from sqlglot import exp

from refvar.errors import RefvarError

DIALECTS = ("duckdb", "postgres", "spark")
# Set in a node's `meta`: its text is ASCII wherever the result matters.
ASCII_ONLY = "ascii_only"
# PostgreSQL sorts text by locale, so every sort key must be known to be text or not.
TEXT_KEYS = {"category", "feature", "form", "predictor", "signature", "source"}
OTHER_KEYS = {
    *("end_word", "n", "ordinal", "paragraph", "place", "position", "row_order", "sentence", "split"),
    *("start_word", "strength", "value"),
}
# What DuckDB's trim removes. The others remove only the first.
SPACES = " \u00a0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
# What \s matches in DuckDB. The others match more.
REGEX_SPACE = r"[\t\n\f\r ]"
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
    return exp.Table(**dict(zip(("this", "db", "catalog"), reversed(name_parts(name, 3)), strict=False)))
