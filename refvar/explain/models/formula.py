"""Reads an lme4 formula into its left side, fixed terms, offsets and random effects."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from refvar.errors import RefvarError
from refvar.explain.models.syntax import COMPARISONS, Node, parse
from refvar.files.delimited import column_name
from refvar.maths.divergence import Floats

FUNCTIONS: dict[str, Callable[..., Floats]] = {
    "I": np.positive,
    "as.numeric": np.positive,
    "abs": np.abs,
    "exp": np.exp,
    "log": np.log,
    "log1p": np.log1p,
    "log2": np.log2,
    "log10": np.log10,
    "sqrt": np.sqrt,
}
ARITHMETIC: dict[str, Callable[..., Floats]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
}
AS_FACTOR = ("factor", "as.factor")
MAX_DEGREE = 9
MAX_TERMS = 100
EXAMPLE = "pronoun ~ grammatical_role + (1 | document)"
LEFT_SIDES = (
    'To the left of ~, write a form, a column with two values, x == "value" or cbind(yes, no), as in: '
    f"{EXAMPLE}."
)
TRUTH_VALUES = ("TRUE", "FALSE")
INTERCEPT_NAME = "(Intercept)"


def _checked(node: Node) -> Node:
    """The arithmetic, with its variables named as refvar names columns."""
    if node.kind == "call" and (node.text not in FUNCTIONS or len(node.parts) != 1):
        hint = " For a curve, write poly(x, 2)." if node.text in ("s", "ns", "bs") else ""
        hint += " For a reference value, use --reference." if node.text == "relevel" else ""
        raise RefvarError(
            f"{node} is not supported. A formula may use factor(x), scale(x), scale(x, scale = FALSE), poly(x, 2), "
            f"offset(x), and within those {', '.join(FUNCTIONS)}, each with one argument.{hint}"
        )
    if node.kind == "string" or (node.kind == "operator" and node.text not in ARITHMETIC):
        raise RefvarError(
            f"{node} is not supported. Within a function, use only + - * / and ^. "
            "Make anything else a column, or a feature with `refvar features add`."
        )
    text = column_name(node.text) if node.kind == "name" else node.text
    return replace(node, text=text, parts=tuple(map(_checked, node.parts)))


def computed(node: Node, rows: pd.DataFrame) -> Floats:
    if node.kind in ("name", "number"):
        return rows[node.text].to_numpy(float) if node.kind == "name" else np.array(float(node.text))
    parts = [computed(part, rows) for part in node.parts]
    if node.kind in ("brackets", "sign"):
        return -parts[0] if node.kind == "sign" else parts[0]
    with np.errstate(all="ignore"):
        return (FUNCTIONS | ARITHMETIC)[node.text](*parts)


def _wrapper(call: Node) -> tuple[str, int]:
    """What a function does to the whole of its first argument, and how many columns that gives."""
    # R takes T for TRUE.
    options = {str(part).removesuffix("RUE").removesuffix("ALSE") for part in call.parts[1:]}
    if call.is_call(*AS_FACTOR) and call.parts[0].kind == "name" and not options:
        return "factor", 1
    if call.is_call("scale") and options <= {"center = T", "scale = T", "scale = F"}:
        return "centre" if "scale = F" in options else "scale", 1
    for degree in range(1, MAX_DEGREE + 1) if call.is_call("poly") else ():
        if options - {"raw = T", "raw = F"} in ({str(degree)}, {f"degree = {degree}"}):
            return "powers" if "raw = T" in options else "poly", degree
    return "", 1


@dataclass(frozen=True)
class Predictor:
    """`wrapper` is factor, scale, centre, poly, powers or nothing. It applies to the whole of `inner`."""

    inner: Node
    wrapper: str = ""
    degree: int = 1

    @classmethod
    def read(cls, node: Node) -> "Predictor":
        wrapper, degree = _wrapper(node)
        predictor = cls(_checked(node.parts[0] if wrapper else node), wrapper, degree)
        if not predictor.variables:
            raise RefvarError(f"{node} names no column.")
        return predictor

    def written(self, name_of: Callable[[str], str] = str) -> str:
        inner = self.inner.renamed(name_of)
        return {
            "": str(inner),
            "centre": f"scale({inner}, scale = FALSE)",
            "poly": f"poly({inner}, {self.degree})",
            "powers": f"poly({inner}, {self.degree}, raw = TRUE)",
        }.get(self.wrapper, f"{self.wrapper}({inner})")

    def __str__(self) -> str:
        return self.written()

    @cached_property
    def variables(self) -> list[str]:
        return self.inner.names()

    @property
    def needs_numbers(self) -> bool:
        return self.inner.kind != "name" or self.wrapper not in ("", "factor")

    def unscaled_values(self, rows: pd.DataFrame) -> Floats:
        return computed(self.inner, rows)


# A main effect, or an interaction of several predictors. The empty term is the intercept.
Term = tuple[Predictor, ...]
INTERCEPT: Term = ()


def term_name(term: Term) -> str:
    return ":".join(map(str, term)) or INTERCEPT_NAME


def variables_of(terms: Iterable[Term]) -> list[str]:
    return list(dict.fromkeys(name for term in terms for predictor in term for name in predictor.variables))


def distinct_terms(terms: Iterable[Term]) -> list[Term]:
    """In order, with a:b and b:a as one."""
    found: dict[frozenset[Predictor], Term] = {}
    for term in terms:
        found.setdefault(frozenset(term), tuple(dict.fromkeys(term)))
        if len(found) > MAX_TERMS:
            raise RefvarError(f"The formula expands to more than {MAX_TERMS} terms. Use fewer interactions.")
    return list(found.values())


@dataclass(frozen=True)
class RandomTerm:
    """Effects that vary by the combinations of the variables in `grouping`."""

    grouping: tuple[str, ...]
    terms: list[Term]
    is_correlated: bool = True


@dataclass(frozen=True)
class Formula:
    text: str
    # A name, a comparison of a name with a value, or a call of cbind.
    left: Node
    # The intercept, then main effects, then interactions by their size, as R orders them.
    terms: list[Term]
    random: list[RandomTerm]
    offsets: list[Predictor]
    # How the user wrote each variable.
    spellings: dict[str, str]

    @property
    def predictors(self) -> list[Predictor]:
        terms = [*self.terms, *(term for random in self.random for term in random.terms), self.offsets]
        return list(dict.fromkeys(predictor for term in terms for predictor in term))

    @property
    def grouping_variables(self) -> list[str]:
        return list(dict.fromkeys(name for random in self.random for name in random.grouping))

    def with_variables_of(self, other: "Formula") -> "Formula":
        """For reading the rows that both can be fitted to."""
        return replace(
            self,
            terms=self.terms + other.terms,
            random=self.random + other.random,
            offsets=self.offsets + other.offsets,
            spellings=other.spellings | self.spellings,
        )


def _interactions(left: list[Term], right: list[Term]) -> list[Term]:
    return distinct_terms(a + b for a, b in product(left, right))


def _expanded(node: Node) -> list[Term]:
    if node.kind in ("name", "call"):
        return [(Predictor.read(node),)]
    if node.kind == "brackets":
        return _expanded(node.parts[0])
    if node.is_operator("|", "||"):
        raise RefvarError(f"Put {node} in brackets and add it to the rest, as in: {EXAMPLE}.")
    if node.is_operator("^") and node.parts[1].kind == "number" and float(node.parts[1].text) >= 1:
        base = terms = _expanded(node.parts[0])
        if len(base) == 1:
            raise RefvarError(f"In a formula, {node} is not a power. Write I({node}).")
        for _ in range(int(min(float(node.parts[1].text), len(base))) - 1):
            terms = distinct_terms([*terms, *_interactions(terms, base)])
        return terms
    if not node.is_operator("+", "-", "*", "/", ":"):
        raise RefvarError(f"{node} cannot be a term. For arithmetic write I(...), as in I(word_distance/10).")
    left, right = map(_expanded, node.parts)
    match node.text:
        case "+":
            return distinct_terms([*left, *right])
        case "-":
            return _without(left, right)
        case ":":
            return _interactions(left, right)
        case "*":
            return distinct_terms([*left, *right, *_interactions(left, right)])
    return distinct_terms([*left, *_interactions([sum(left, INTERCEPT)], right)])


def _without(terms: list[Term], removed: list[Term]) -> list[Term]:
    return [term for term in terms if set(term) not in map(set, removed)]


def _predictors_in(node: Node) -> list[Predictor]:
    if node.kind in ("name", "call"):
        return [Predictor.read(node)]
    return [predictor for part in node.parts for predictor in _predictors_in(part)]


def _summands(node: Node) -> list[tuple[str, Node]]:
    """What is added and subtracted, each with its sign."""
    if node.is_operator("+", "-"):
        left, right = node.parts
        is_group = node.text == "+" and right.kind == "brackets"
        return [*_summands(left), *(_summands(right) if is_group else [(node.text, right)])]
    # Brackets around a sum change nothing, unless they limit what a minus removes.
    if (
        node.kind == "brackets"
        and node.parts[0].is_operator("+")
        and "-" not in dict(_summands(node.parts[0]))
    ):
        return _summands(node.parts[0])
    return [("-", node.parts[0])] if node.kind == "sign" else [("+", node)]


def _terms(summands: list[tuple[str, Node]]) -> list[Term]:
    has_intercept = True
    terms: list[Term] = []
    first_written: list[Predictor] = []
    for sign, node in summands:
        if node.kind == "number" and node.text in ("0", "1"):
            has_intercept = (sign, node.text) in (("+", "1"), ("-", "0"))
            continue
        expanded = _expanded(node)
        first_written += _predictors_in(node)
        terms = distinct_terms([*terms, *expanded]) if sign == "+" else _without(terms, expanded)
    ordered = [tuple(sorted(term, key=first_written.index)) for term in sorted(terms, key=len)]
    return [INTERCEPT, *ordered] if has_intercept else ordered


def _random_terms(bar: Node) -> list[RandomTerm]:
    effects, groups = bar.parts
    terms = _terms(_summands(effects))
    if not terms:
        raise RefvarError(f"({bar}) has no effect that could vary. For an intercept write (1 | {groups}).")
    groupings = _expanded(groups)
    if any(predictor.needs_numbers for grouping in groupings for predictor in grouping):
        raise RefvarError(f"In ({bar}), the groups must be one column, or several joined by : or /.")
    return [RandomTerm(tuple(variables_of([grouping])), terms, bar.text == "|") for grouping in groupings]


def _is_random(node: Node) -> bool:
    return node.kind == "brackets" and node.parts[0].is_operator("|", "||")


def _is_offset(node: Node) -> bool:
    return node.is_call("offset") and len(node.parts) == 1


def _left_side(node: Node) -> Node:
    while len(node.parts) == 1 and (
        node.kind == "brackets" or node.is_call(*AS_FACTOR, "I", "as.numeric", "as.integer")
    ):
        node = node.parts[0]
    if node.kind == "name":
        return _checked(node)
    if node.is_call("cbind") and len(node.parts) == 2 and node.names():
        return replace(node, parts=tuple(map(_checked, node.parts)))
    if node.is_operator(*COMPARISONS) and node.parts[0].kind == "name":
        column, value = node.parts
        is_number = (value.parts[0] if value.kind == "sign" else value).kind == "number"
        if is_number or (
            node.text in ("==", "!=") and (value.kind == "string" or value.text in TRUTH_VALUES)
        ):
            # A name here would pass for a column.
            return replace(node, parts=(_checked(column), Node("string", str(value))))
    raise RefvarError(LEFT_SIDES)


def read_formula(text: str) -> Formula:
    if text.lstrip().startswith("~"):
        raise RefvarError(LEFT_SIDES)
    if re.match(r"[^~]*\b(glmer|glm|lmer) *\(", text):
        raise RefvarError(f"Give the formula alone, without R's call around it, as in: {EXAMPLE}.")
    if not (tree := parse(text)).is_operator("~"):
        raise RefvarError(LEFT_SIDES)
    left, summands = _left_side(tree.parts[0]), _summands(tree.parts[1])
    apart = [node for sign, node in summands if sign == "+" and (_is_random(node) or _is_offset(node))]
    terms = _terms([(sign, node) for sign, node in summands if sign == "-" or node not in apart])
    if not terms:
        raise RefvarError("The formula has no fixed term. Keep the intercept, or add a term.")
    return Formula(
        " ".join(text.split()),
        left,
        terms,
        [term for node in filter(_is_random, apart) for term in _random_terms(node.parts[0])],
        # As a call of I, an offset must be a number.
        [Predictor.read(replace(node, text="I")) for node in dict.fromkeys(filter(_is_offset, apart))],
        {column_name(name): name for name in reversed(tree.names())},
    )
