"""Reads an lme4 formula into its outcome, fixed terms and random effects. Nothing in it is ever run."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from refvar.errors import RefvarError
from refvar.files.delimited import column_name
from refvar.maths.divergence import Floats

MAX_TOKENS = 300
TOKEN = re.compile(
    r"\s*(?:(?P<number>[0-9]+\.?[0-9]*|\.[0-9]+)(?![\w.])|"
    # In scripts such as Devanagari, a vowel sign is not \w.
    r"(?P<name>\w(?:[\w.]|[^\x00-\x7f\s])*)|`(?P<quoted>[^`\w]*\w[^`]*)`"
    r"|(?P<symbol>\|\||[-~+*/:^|(),=]))"
)
# How tightly each operator binds, as in R.
PRECEDENCE = {"=": 1, "~": 2, "|": 3, "||": 3, "+": 4, "-": 4, "*": 5, "/": 5, ":": 6, "^": 8}
SIGN_PRECEDENCE = 7
UNSPACED = (":", "^", "/")

FUNCTIONS: dict[str, Callable[..., Floats]] = {
    "I": np.positive,
    "as.numeric": np.positive,
    "abs": np.abs,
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
ONLY_CENTRED = ("scale = FALSE", "scale = F")

MAX_TERMS = 100
EXAMPLE = "pronoun ~ grammatical_role + (1 | document)"
INTERCEPT_NAME = "(Intercept)"


@dataclass(frozen=True)
class Node:
    """`kind` is name, number, call, brackets, sign or operator. `text` is the name, the digits or the symbol."""

    kind: str
    text: str
    parts: tuple["Node", ...] = ()

    def __str__(self) -> str:
        parts = [str(part) for part in self.parts]
        if self.kind in ("call", "brackets"):
            return f"{self.text}({', '.join(parts)})"
        if self.kind == "operator":
            return (self.text if self.text in UNSPACED else f" {self.text} ").join(parts)
        return self.text + "".join(parts)

    def is_operator(self, *symbols: str) -> bool:
        return self.kind == "operator" and self.text in symbols

    def walk(self) -> list["Node"]:
        return [self, *(node for part in self.parts for node in part.walk())]


def _tokens(text: str) -> list[Node]:
    tokens: list[Node] = []
    place, text = 0, text.rstrip()
    while place < len(text):
        found = TOKEN.match(text, place)
        if not found or not found.lastgroup:
            raise RefvarError(
                f"The formula cannot be read from {text[place:].strip()[:30]!r}. It may have names, numbers, "
                "brackets and ~ + - * / : ^ | ||. Define anything else as a feature, with `refvar features add`."
            )
        tokens.append(Node(found.lastgroup.replace("quoted", "name"), found[found.lastgroup]))
        place = found.end()
        if len(tokens) > MAX_TOKENS:
            raise RefvarError(f"A formula may have {MAX_TOKENS} names and symbols at most.")
    return tokens


class _Parser:
    def __init__(self, text: str) -> None:
        self.waiting = _tokens(text)[::-1]

    def next_symbol(self) -> str:
        return self.waiting[-1].text if self.waiting and self.waiting[-1].kind == "symbol" else ""

    def takes(self, symbol: str) -> bool:
        return self.next_symbol() == symbol and bool(self.waiting.pop())

    def unexpected(self, expected: str) -> RefvarError:
        found = f"has {self.waiting[-1].text!r}" if self.waiting else "ends"
        return RefvarError(f"The formula {found} where {expected} should be.")

    def until_closed(self, *, listed: bool) -> tuple[Node, ...]:
        parts = [self.expression()]
        while listed and self.takes(","):
            parts.append(self.expression())
        if not self.takes(")"):
            raise self.unexpected("an operator or )")
        return tuple(parts)

    def operand(self) -> Node:
        if self.takes("("):
            return Node("brackets", "", self.until_closed(listed=False))
        if self.takes("-"):
            return Node("sign", "-", (self.expression(SIGN_PRECEDENCE),))
        if not self.waiting or self.next_symbol():
            raise self.unexpected("a name")
        word = self.waiting.pop()
        if word.kind == "name" and self.takes("("):
            return Node("call", word.text, self.until_closed(listed=True))
        return word

    def expression(self, tighter_than: int = 0) -> Node:
        left = self.operand()
        while PRECEDENCE.get(symbol := self.next_symbol(), 0) > tighter_than:
            self.waiting.pop()
            # Only powers group from the right.
            right = self.expression(SIGN_PRECEDENCE if symbol == "^" else PRECEDENCE[symbol])
            left = Node("operator", symbol, (left, right))
        return left


def parse(text: str) -> Node:
    parser = _Parser(text)
    tree = parser.expression()
    if parser.waiting:
        raise parser.unexpected("an operator such as +")
    return tree


def _checked(node: Node) -> Node:
    """The arithmetic, with its variables named as refvar names columns."""
    if node.kind == "name":
        return replace(node, text=column_name(node.text))
    if node.kind == "call" and (node.text not in FUNCTIONS or len(node.parts) != 1):
        hint = " For a curve, write x + I(x^2)." if node.text in ("poly", "s", "ns", "bs") else ""
        raise RefvarError(
            f"{node} is not supported. A formula may use factor(x), scale(x), scale(x, scale = FALSE), "
            f"and within those {', '.join(FUNCTIONS)}, each with one argument.{hint}"
        )
    if node.kind == "operator" and node.text not in ARITHMETIC:
        raise RefvarError(f"{node} is not supported. Within a function, use only + - * / and ^.")
    return replace(node, parts=tuple(map(_checked, node.parts)))


def _computed(node: Node, rows: pd.DataFrame) -> Floats:
    if node.kind in ("name", "number"):
        return rows[node.text].to_numpy(float) if node.kind == "name" else np.array(float(node.text))
    parts = [_computed(part, rows) for part in node.parts]
    if node.kind in ("brackets", "sign"):
        return -parts[0] if node.kind == "sign" else parts[0]
    return (FUNCTIONS | ARITHMETIC)[node.text](*parts)


@dataclass(frozen=True)
class Predictor:
    """`wrapper` is factor, scale, centre or nothing. It applies to the whole of `inner`."""

    inner: Node
    wrapper: str = ""

    @classmethod
    def read(cls, node: Node) -> "Predictor":
        options = [str(part) for part in node.parts[1:]]
        if node.kind == "call" and node.text in AS_FACTOR and node.parts[0].kind == "name" and not options:
            predictor = cls(_checked(node.parts[0]), "factor")
        elif node.kind == "call" and node.text == "scale" and set(options) <= set(ONLY_CENTRED):
            predictor = cls(_checked(node.parts[0]), "centre" if options else "scale")
        else:
            predictor = cls(_checked(node))
        if not predictor.variables:
            raise RefvarError(f"{node} names no column.")
        return predictor

    def written_around(self, inner: Node) -> str:
        if self.wrapper == "centre":
            return f"scale({inner}, {ONLY_CENTRED[0]})"
        return f"{self.wrapper}({inner})" if self.wrapper else str(inner)

    def __str__(self) -> str:
        return self.written_around(self.inner)

    @cached_property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(node.text for node in self.inner.walk() if node.kind == "name"))

    @property
    def needs_numbers(self) -> bool:
        return self.inner.kind != "name" or self.wrapper in ("scale", "centre")

    def unscaled_values(self, rows: pd.DataFrame) -> Floats:
        with np.errstate(all="ignore"):
            return _computed(self.inner, rows)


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
    """Effects that vary by the combinations of the variables in `grouping`, each independent of the others."""

    grouping: tuple[str, ...]
    terms: list[Term]


@dataclass(frozen=True)
class Formula:
    text: str
    outcome: str
    # The intercept, then main effects, then interactions by their size, as R orders them.
    terms: list[Term]
    random: list[RandomTerm]

    @property
    def predictors(self) -> list[Predictor]:
        terms = [*self.terms, *(term for random in self.random for term in random.terms)]
        return list(dict.fromkeys(predictor for term in terms for predictor in term))

    @property
    def grouping_variables(self) -> list[str]:
        return list(dict.fromkeys(name for random in self.random for name in random.grouping))


def _interactions(left: list[Term], right: list[Term]) -> list[Term]:
    return distinct_terms(a + b for a, b in product(left, right))


def _expanded(node: Node) -> list[Term]:
    if node.kind in ("name", "call"):
        return [(Predictor.read(node),)]
    if node.kind == "brackets":
        return _expanded(node.parts[0])
    if node.is_operator("|", "||"):
        raise RefvarError(f"Put {node} in brackets and add it to the rest, as in: {EXAMPLE}.")
    if node.is_operator("^") and node.parts[1].text.isdecimal() and int(node.parts[1].text) > 0:
        base = terms = _expanded(node.parts[0])
        if len(base) == 1:
            raise RefvarError(f"In a formula, {node} is not a power. Write I({node}).")
        for _ in range(min(int(node.parts[1].text), len(base)) - 1):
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
        return [*_summands(node.parts[0]), (node.text, node.parts[1])]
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
    if bar.text == "|" and len(terms) > 1:
        raise RefvarError(
            f"({bar}) asks for correlated effects, which are not supported. "
            f"For uncorrelated ones write ({effects} || {groups})."
        )
    if not all(node.kind in ("name", "brackets") or node.is_operator(":", "/") for node in groups.walk()):
        raise RefvarError(f"In ({bar}), the groups must be one column, or several joined by : or /.")
    return [RandomTerm(tuple(variables_of([grouping])), terms) for grouping in _expanded(groups)]


def _is_random(node: Node) -> bool:
    return node.kind == "brackets" and node.parts[0].is_operator("|", "||")


def read_formula(text: str) -> Formula:
    tree = parse(text) if "~" in text.strip()[1:] else None
    if tree is None or not tree.is_operator("~") or tree.parts[0].kind != "name":
        raise RefvarError(f"A formula has one form, or the word form, to the left of ~, as in: {EXAMPLE}.")
    summands = _summands(tree.parts[1])
    random = [node for sign, node in summands if sign == "+" and _is_random(node)]
    terms = _terms([(sign, node) for sign, node in summands if sign == "-" or not _is_random(node)])
    if INTERCEPT not in terms:
        raise RefvarError(
            "A model without an intercept is not supported. --show effects gives each value's own probability."
        )
    return Formula(
        " ".join(text.split()),
        column_name(tree.parts[0].text),
        terms,
        [term for node in random for term in _random_terms(node.parts[0])],
    )
