"""Users' columns are stored as text, where '9' > '20'. This finds where an expression means one as a number."""

import re
from collections.abc import Callable, Iterator
from itertools import product

import sqlglot
from sqlglot import exp

from refvar.columns import ANNOTATIONS, NUMBER_TYPES
from refvar.errors import RefvarError

# Keys of a node's `meta`. FINISHED marks a column's or feature's value, which is not looked into again.
FINISHED = "finished"
# The name of the user's column whose text the node gives.
USERS_COLUMN = "users_column"
# On a cast to a number, and on an equality of two users' columns: what to call them in a message.
NUMBER_FROM, EQUALITY_OF = "number_from", "equality_of"

# Also 10,5 and 10% and a typeset minus, so that they are refused and not ordered as words.
LIKE_A_NUMBER = "^[-+\u2212]?[0-9.,]*[0-9][.]?([eE][-+]?[0-9]+)?%?$"
WITH_A_COMMA = "^[-+]?[0-9.,]*,[0-9.]+$"
# With no leading zero, which marks an id.
PLAIN_NUMBER = "^[-+]?((0|[1-9][0-9]*)([.][0-9]+)?|[.][0-9]+)$"

ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Neg, exp.Pow)
NUMERIC_FUNCTIONS = (
    *(exp.Floor, exp.Ceil, exp.Round, exp.Trunc, exp.Abs, exp.Sign),
    *(exp.Ln, exp.Log, exp.Exp, exp.Sqrt),
)
# These tidy or cut a text, and what they leave may still be a number.
TEXT_FUNCTIONS = (
    *(exp.Trim, exp.Replace, exp.RegexpReplace, exp.Translate, exp.Lower, exp.Upper, exp.Nullif, exp.Try),
    *(exp.Left, exp.Right, exp.Substring, exp.SplitPart, exp.RegexpExtract),
)
ORDERED_LISTS = (exp.ArrayMax, exp.ArrayMin, exp.ArraySort)
ORDERINGS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
EQUALITIES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In, exp.Nullif)
EXTREMES = (exp.Greatest, exp.Least)


def _filled(template: str, **values: exp.Expr) -> exp.Expr:
    return sqlglot.parse_one(template, read="duckdb").transform(
        lambda node: values[node.name].copy() if isinstance(node, exp.Placeholder) else node
    )


def is_quoted_number(node: exp.Expr) -> bool:
    return node.is_string and bool(re.match(PLAIN_NUMBER, node.name))


def _outcomes(node: exp.Expr) -> list[exp.Expr]:
    """The parts whose value the node hands on."""
    if node.meta.get(FINISHED):
        return []
    match node:
        case exp.Case():
            parts = [*(branch.args["true"] for branch in node.args["ifs"]), node.args.get("default")]
        case exp.If():
            parts = [node.args["true"], node.args.get("false")]
        case exp.Paren() | exp.Coalesce() | exp.Greatest() | exp.Least() | exp.Array() | exp.Tuple():
            parts = list(node.iter_expressions())
        case _:
            parts = []
    return [part for part in parts if part is not None and not isinstance(part, exp.Null)]


def _users_column(node: exp.Expr) -> str | None:
    """The user's column whose text the node gives, perhaps tidied, if it gives nothing else but quoted numbers."""
    if node.meta.get(FINISHED):
        return node.meta.get(USERS_COLUMN)
    if isinstance(node, exp.Bracket) and node.this.name == "extra":
        return node.expressions[0].name
    if isinstance(node, TEXT_FUNCTIONS):
        return _users_column(node.this)
    names = [_users_column(part) for part in _outcomes(node) if not is_quoted_number(part)]
    return " or ".join(dict.fromkeys(filter(None, names))) if names and all(names) else None


def _is_number(node: exp.Expr) -> bool:
    node = node.unnest()
    if isinstance(node, exp.Cast):
        return node.to.is_type(*exp.DataType.NUMERIC_TYPES)
    if isinstance(node, exp.Column):
        return node.name in NUMBER_TYPES
    if isinstance(node, exp.Nullif):
        return _is_number(node.this)
    is_computed = isinstance(node, (*ARITHMETIC, *NUMERIC_FUNCTIONS, exp.Length))
    return node.is_number or is_computed or any(map(_is_number, _outcomes(node)))


def _known(text: exp.Expr) -> exp.Expr:
    return _filled("CASE WHEN trim(:text) NOT IN ('', 'NA') THEN trim(:text) END", text=text)


def _as_number(node: exp.Expr) -> exp.Expr:
    """A copy in which text is read as a number."""
    if is_quoted_number(node):
        return exp.Literal.number(node.name)
    if _outcomes(node):
        copy = node.copy()
        for part in _outcomes(copy):
            part.replace(_as_number(part))
        return copy
    is_our_text = isinstance(node, exp.Column) and node.name not in NUMBER_TYPES
    if not (name := node.name if is_our_text else _users_column(node)):
        return node.copy()
    text = _known(node)
    if name in (annotation.name for annotation in ANNOTATIONS):
        # A table may code its gender as 1 and 2. That must not stop a corpus that says Fem from loading.
        text = _filled("CASE WHEN :text < 'A' THEN :text END", text=text)
    number = exp.cast(text, "DOUBLE")
    number.meta.update({FINISHED: True, NUMBER_FROM: name})
    return number


def _ordered(node: exp.Expr) -> Iterator[exp.Expr]:
    """The values that the node orders, also through greatest and least, which would grow huge if read one by one."""
    for part in node.iter_expressions():
        is_nested = isinstance(part, (exp.Paren, *EXTREMES)) and not part.meta.get(FINISHED)
        if is_nested:
            yield from _ordered(part)
        elif not isinstance(part, exp.Null):
            yield part


def _orders_text(node: exp.Expr) -> bool:
    parts = list(_ordered(node)) if isinstance(node, ORDERINGS + EXTREMES) else []
    return any(map(_users_column, parts)) and all(
        _users_column(part) or is_quoted_number(part) for part in parts
    )


def _ordering(node: exp.Expr, read: Callable[[exp.Expr], exp.Expr]) -> exp.Expr:
    copy = node.copy()
    for part in list(_ordered(copy)):
        part.replace(read(part))
    return copy


def _by_size_or_spelling(node: exp.Expr) -> exp.Expr:
    """Numbers by their size, and anything else, such as dates, as text. The greatest keeps its own spelling."""
    parts = list(_ordered(node))
    by_size = _ordering(node, _as_number)
    if isinstance(node, EXTREMES):
        by_size = exp.Case(
            this=by_size, ifs=[exp.If(this=_as_number(part), true=part.copy()) for part in parts]
        )
    has_number = exp.or_(
        *(
            exp.RegexpLike(this=exp.Trim(this=part.copy()), expression=exp.Literal.string(LIKE_A_NUMBER))
            for part in parts
            if _users_column(part)
        )
    )
    by_spelling = _ordering(node, lambda part: _known(part) if _users_column(part) else part)
    return finished(exp.case().when(has_number, by_size).else_(by_spelling), _users_column(node))


def _compared(node: exp.Expr) -> list[exp.Expr]:
    if isinstance(node, exp.Case):
        return [node.this, *(branch.this for branch in node.args["ifs"])] if node.this else []
    return list(node.iter_expressions()) if isinstance(node, ORDERINGS + EQUALITIES) else []


def _takes_an_extreme_of_a_list(node: exp.Expr) -> bool:
    is_aggregate = isinstance(node, exp.Anonymous) and "aggr" in node.name.lower()
    return is_aggregate and any(
        part.is_string and part.name.lower() in ("min", "max") for part in node.expressions
    )


def _meant_as_numbers(node: exp.Expr) -> list[exp.Expr]:
    if isinstance(node, ARITHMETIC + NUMERIC_FUNCTIONS + ORDERED_LISTS) or _takes_an_extreme_of_a_list(node):
        return [part for part in node.iter_expressions() if not part.is_string]
    groups = [group for group in (_compared(node), _outcomes(node)) if any(map(_is_number, group))]
    if groups and not isinstance(node, exp.Tuple):
        return [part for group in groups for part in group]
    parts = _compared(node) if isinstance(node, ORDERINGS) else []
    if any(part.is_string or isinstance(part.unnest(), exp.Cast) for part in parts):
        return []
    return [part for part in parts if _users_column(part)]


def _has_converted_text(node: exp.Expr) -> bool:
    """Whether it computes with text that was read as a DOUBLE here, and that the user has not cast."""
    parts = node.dfs(prune=lambda part: isinstance(part, exp.Cast))
    return any(part.meta.get(FINISHED) and part.meta.get(NUMBER_FROM) for part in parts)


def _read(node: exp.Expr) -> None:
    if node.meta.get(FINISHED):
        return
    for part in _meant_as_numbers(node):
        part.replace(_as_number(part))
    orders_text = _orders_text(node)
    for part in list(_ordered(node) if orders_text else node.iter_expressions()):
        _read(part)
    parts = list(node.iter_expressions())
    names = list(filter(None, map(_users_column, parts)))
    if orders_text:
        node.replace(_by_size_or_spelling(node))
    elif isinstance(node, exp.IntDiv) and _has_converted_text(node):
        # On a DOUBLE, // would keep the fraction.
        whole = "cast(trunc((:dividend) / nullif(:divisor, 0)) AS BIGINT)"
        node.replace(finished(_filled(whole, dividend=node.left, divisor=node.right)))
    elif isinstance(node, EQUALITIES) and len(names) == len(parts) > 1:
        node.meta[EQUALITY_OF] = names
    elif names and type(node) is exp.Cast and _is_number(node):
        node.meta[NUMBER_FROM] = names[0]


def check_compared_values(expression: exp.Expr) -> None:
    """Refuse a word beside what can only be a number, and a number that would be ordered as a word."""
    for ordering in expression.find_all(*ORDERINGS, *EXTREMES):
        for part in _ordered(ordering):
            if part.is_string and re.match(WITH_A_COMMA, part.name):
                raise RefvarError(
                    f"{part.sql('duckdb')} would be ordered as text. Write a number with a decimal point, and no comma."
                )
    for parts in map(_compared, expression.dfs()):
        words = [part for part in parts if part.is_string and not is_quoted_number(part)]
        for word, number in product(words, filter(_is_number, parts)):
            if not re.fullmatch(r"[-+]?[0-9.]+([eE][-+]?[0-9]+)?", word.name.strip()):
                raise RefvarError(
                    f"{number.sql('duckdb')} is a number, so it cannot be compared with {word.sql('duckdb')}. "
                    "Write decimals with a point, and IS NULL for a missing value."
                )


def finished(value: exp.Expr, users_column: str | None = None) -> exp.Expr:
    value.meta.update({FINISHED: True} | ({USERS_COLUMN: users_column} if users_column else {}))
    return value


def with_numbers(expression: exp.Paren) -> exp.Expr:
    """The expression, changed in place to read text as a number wherever it is used as one."""
    _read(expression)
    return finished(expression, _users_column(expression))


_NO_NUMBER = """CASE WHEN coalesce(isnan(try_cast(:text AS DOUBLE)), :text IS NOT NULL) THEN error(concat(
    'refvar: In ', source, ', ', :name, ' has ''', :text, ''', which is no number',
    CASE WHEN regexp_matches(:text, :pattern) THEN :about_commas ELSE :about_words END
)) ELSE :value END"""
_SAME_NUMBER = """CASE WHEN :one <> :other AND regexp_matches(:one, :pattern) AND regexp_matches(:other, :pattern)
    AND try_cast(:one AS DECIMAL(38, 12)) = try_cast(:other AS DECIMAL(38, 12)) THEN error(concat(
    'refvar: In ', source, ', ''', :one, ''' and ''', :other, ''' are one number but different text. ', :advice
)) ELSE :value END"""


def _explained(node: exp.Expr) -> exp.Expr:
    text = exp.Literal.string
    if name := node.meta.pop(NUMBER_FROM, None):
        column = name.partition(" or ")[0]
        missing = "Write NA for a missing number" if node.meta.get(FINISHED) else "For NA, leave out the cast"
        return _filled(
            _NO_NUMBER,
            value=node,
            text=node.this,
            name=text(name),
            pattern=text(WITH_A_COMMA),
            about_commas=text(
                ", because a comma may mark decimals or thousands. Correct the file, or for a decimal comma "
                f"write replace({column}, ',', '.') in place of {column}."
            ),
            about_words=text(f". {missing}. To compare it as text, use quotes or cast({column} AS TEXT)."),
        )
    first, *names = node.meta.pop(EQUALITY_OF)
    one, *others = node.iter_expressions()
    for name, other in zip(names, others, strict=True):
        advice = (
            f"To compare numbers write {first} + 0 = {name}, and for text cast({first} AS TEXT) = {name}."
        )
        node = _filled(
            _SAME_NUMBER, value=node, one=one, other=other, pattern=text(PLAIN_NUMBER), advice=text(advice)
        )
    return node


def with_explanations(expression: exp.Expr) -> exp.Expr:
    """A copy whose errors name the source, the column and the value. It is for DuckDB, and reads `source`."""
    holder = exp.paren(expression)
    for node in reversed(list(holder.dfs())):
        if node.meta.get(NUMBER_FROM) or node.meta.get(EQUALITY_OF):
            node.replace(_explained(node))
    return holder.this


def forget_explanations(node: exp.Expr) -> None:
    """For another engine, which has its own errors."""
    node.meta.pop(NUMBER_FROM, None)
    node.meta.pop(EQUALITY_OF, None)
