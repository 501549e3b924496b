"""Parses the part of R's syntax that formulas use. Nothing is ever run."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from refvar.errors import RefvarError

MAX_TOKENS, MAX_DEPTH = 300, 30
TOKEN = re.compile(
    r"\s*(?:(?P<number>[0-9]+\.?[0-9]*|\.[0-9]+)(?![\w.])|"
    # In scripts such as Devanagari, a vowel sign is not \w.
    r"(?P<name>\w(?:[\w.]|[^\x00-\x7f\s])*)|`(?P<quoted>[^`\w]*\w[^`]*)`"
    r"""|(?P<string>"[^"]*"|'[^']*')|(?P<symbol>\|\||[=!<>]=|[-~+*/:^|(),=<>]))"""
)
# What a formula has when it is copied from a typeset paper.
TYPESET = str.maketrans("\u223c\u2217\u2212\u201c\u201d", '~*-""')
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
# How tightly each operator binds, as in R.
PRECEDENCE = {"=": 1, "~": 2, "|": 3, "||": 3, "+": 5, "-": 5, "*": 6, "/": 6, ":": 7, "^": 9}
PRECEDENCE |= dict.fromkeys(COMPARISONS, 4)
SIGN_PRECEDENCE = 8
UNSPACED = (":", "^", "/")


@dataclass(frozen=True)
class Node:
    """`kind` is name, number, string, call, brackets, sign or operator. `text` is its name or symbol as written."""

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

    def is_call(self, *functions: str) -> bool:
        return self.kind == "call" and self.text in functions

    def names(self) -> list[str]:
        own = [self.text] if self.kind == "name" else []
        return list(dict.fromkeys([*own, *(name for part in self.parts for name in part.names())]))

    def renamed(self, name_of: Callable[[str], str]) -> "Node":
        text = name_of(self.text) if self.kind == "name" else self.text
        return replace(self, text=text, parts=tuple(part.renamed(name_of) for part in self.parts))


def _tokens(text: str) -> list[Node]:
    tokens: list[Node] = []
    place, text = 0, text.translate(TYPESET).rstrip()
    while place < len(text):
        found = TOKEN.match(text, place)
        if not found or not found.lastgroup:
            raise RefvarError(
                f"The formula cannot be read from {text[place:].strip()[:30]!r}. It may have names, numbers, "
                "brackets and ~ + - * / : ^ | ||. Make anything else a column, or a feature with `refvar features add`."
            )
        tokens.append(Node(found.lastgroup.replace("quoted", "name"), found[found.lastgroup]))
        place = found.end()
        if len(tokens) > MAX_TOKENS:
            raise RefvarError(f"A formula may have {MAX_TOKENS} names and symbols at most.")
    return tokens


class _Parser:
    def __init__(self, text: str) -> None:
        self.waiting, self.depth = _tokens(text)[::-1], 0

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
        # R's console begins a continued line with +, and R allows it.
        self.takes("+")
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
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise RefvarError(f"A formula may be nested {MAX_DEPTH} deep at most.")
        left = self.operand()
        while PRECEDENCE.get(symbol := self.next_symbol(), 0) > tighter_than:
            self.waiting.pop()
            # Only powers group from the right.
            right = self.expression(SIGN_PRECEDENCE if symbol == "^" else PRECEDENCE[symbol])
            left = Node("operator", symbol, (left, right))
        self.depth -= 1
        return left


def parse(text: str) -> Node:
    parser = _Parser(text)
    tree = parser.expression()
    if parser.waiting:
        raise parser.unexpected("an operator such as +")
    return tree
