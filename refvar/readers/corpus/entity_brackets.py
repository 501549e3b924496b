"""CorefUD's `Entity=` values, such as `(e1-person-2(e2[1/2]-place-1)e3)`."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote

from refvar.readers.corpus.document import MAX_NESTING, Broken, Span, quoted

_PART = re.compile(r"(.+)\[([0-9]{1,4})/([0-9]{1,4})\]")
_STILL_OPEN = -1
USUAL_DECLARATION = "# global.Entity = eid-etype-head-other"


@dataclass(frozen=True)
class Layout:
    """Which of a bracket's fields hold the entity, its type and the head."""

    entity: int
    entity_type: int
    head: int
    # Trailing fields are optional, so empty ones are added. One that is not declared has place -1, among those.
    padding: list[str]
    # The declaration, with those three fields left unnamed.
    further_names: str

    @classmethod
    def declared(cls, declaration: str, line: int) -> "Layout":
        names = declaration.split("-")

        def place(*synonyms: str) -> int:
            return next((names.index(name) for name in synonyms if name in names), -1)

        entity = place("eid", "GRP")
        if entity < 0:
            raise Broken(line, f"global.Entity names no eid or GRP field. Usual is `{USUAL_DECLARATION}`")
        places = (entity, place("etype", "entity"), place("head"))
        further = "-".join("" if number in places else name for number, name in enumerate(names))
        return cls(*places, padding=[""] * (max(places) + 1), further_names=further)


@lru_cache(maxsize=256)
def _type(field: str) -> str | None:
    return None if field in ("", "_") else unquote(field)


def _unreadable(value: str, line: int) -> Broken:
    return Broken(line, f"cannot read Entity={quoted(value)}. Write brackets as `(e1`, `e1)` or `(e1)`")


def _nameless(value: str, line: int) -> Broken:
    return Broken(line, f"a bracket in Entity={quoted(value)} has no entity id. Add one")


class Brackets:
    """Pairs the brackets of one document. A closing bracket ends the innermost open one of its name."""

    def __init__(self) -> None:
        self._spans: list[Span] = []
        self._open: dict[str, list[tuple[Span, int, int]]] = defaultdict(list)
        self._depth = 0
        # Discontinuous mentions, by entity, the part that they wait for, and their number of parts.
        self._waiting: dict[tuple[str, int, int], list[Span]] = defaultdict(list)

    def read(self, value: str, layout: Layout, node: int, line: int) -> None:
        """This runs for every bracket of a corpus, and splitting is much faster than a pattern."""
        # The commonest value is one closing bracket.
        if value[-1:] == ")" and value[:-1].isalnum():
            self.close(value[:-1], node, line)
            return
        closings, *openings = value.split("(")
        if closings or not openings:
            self._close_all(closings, value, layout, node, line)
        for opening in openings:
            text, closes, closings = opening.partition(")")
            fields = text.split("-") + layout.padding
            name = fields[layout.entity]
            if not name:
                raise _nameless(value, line) if text else _unreadable(value, line)
            entity_type, head = _type(fields[layout.entity_type]), fields[layout.head]
            span = Span(name, line, [], entity_type, head, text, layout.further_names)
            if closes and name.isalnum():
                # A mention of one word need not wait for its end.
                span.parts.append((node, node))
                self._spans.append(span)
            else:
                self.open(span, node)
                if closes:
                    self.close(name, node, line)
            if closings:
                self._close_all(closings, value, layout, node, line)

    def _close_all(self, closings: str, value: str, layout: Layout, node: int, line: int) -> None:
        *texts, rest = closings.split(")")
        if rest or not texts or "" in texts:
            raise _unreadable(value, line)
        for text in texts:
            # Older GUM repeats the fields in a closing bracket: `person-1)`.
            name = (text.split("-") + layout.padding)[layout.entity] if "-" in text else text
            if not name:
                raise _nameless(value, line)
            self.close(name, node, line)

    def open(self, span: Span, node: int) -> None:
        name, line = span.entity, span.line
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise Broken(line, f"over {MAX_NESTING} mentions are open at once. Look for missing `)`")
        if name.endswith("]"):
            span = self._whole_of(span)
        if not span.parts:
            if "%" in name:
                span.entity = unquote(span.entity)
            self._spans.append(span)
        self._open[name].append((span, len(span.parts), line))
        span.parts.append((node, _STILL_OPEN))

    def _whole_of(self, part: Span) -> Span:
        found = _PART.fullmatch(part.entity)
        if not found or not 1 <= int(found[2]) <= int(found[3]):
            raise Broken(part.line, f"cannot read the part {quoted(part.entity)}. Write it as `e1[1/2]`")
        entity, number, total = found[1], int(found[2]), int(found[3])
        if number == 1:
            whole = part
            whole.entity = entity
        elif self._waiting[entity, number, total]:
            whole = self._waiting[entity, number, total].pop()
            whole.entity_type = whole.entity_type or part.entity_type
            whole.declared_head = whole.declared_head or part.declared_head
        else:
            raise Broken(part.line, f"{quoted(part.entity)} follows no part {number - 1}. Add or renumber it")
        if number < total:
            self._waiting[entity, number + 1, total].append(whole)
        return whole

    def close(self, name: str, node: int, line: int) -> None:
        if not self._open[name]:
            raise Broken(line, f"a mention of entity {quoted(name)} closes, but none is open. Add its `(`")
        span, part, _ = self._open[name].pop()
        span.parts[part] = (span.parts[part][0], node)
        self._depth -= 1

    def spans(self) -> list[Span]:
        unclosed = [(line, name) for name, opened in self._open.items() for _, _, line in opened]
        if unclosed:
            line, name = min(unclosed)
            raise Broken(line, f"a mention of entity {quoted(name)} opens and never closes. Add its `)`")
        for (entity, number, total), waiting in self._waiting.items():
            if waiting:
                raise Broken(
                    waiting[0].line,
                    f"a mention of entity {quoted(entity)} lacks part {number} of {total}. Add or renumber it",
                )
        for span in self._spans:
            if len(span.parts) > 1:
                span.parts = _merged(span.parts)
        return self._spans


def _merged(parts: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Parts that touch or overlap are one stretch of words."""
    merged = parts[:1]
    for first, last in parts[1:]:
        if first <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(last, merged[-1][1]))
        else:
            merged.append((first, last))
    return merged
