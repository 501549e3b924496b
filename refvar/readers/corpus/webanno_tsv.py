"""Reads WebAnno TSV 3 into tokens, spans and relations, whatever its layers mean."""

import re
from dataclasses import dataclass, field

from refvar.readers.corpus.document import Broken, quoted

SPANS, CHAINS, RELATIONS = "SP", "CH", "RL"
_LAYER = re.compile(r"#T_(SP|CH|RL)=(.*)")
_ADDRESS = re.compile(r"([0-9]+)-[0-9]+(\.[0-9]+)?")
_OFFSETS = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")
_STACKED = re.compile(r"(?:\\.|[^|\\])+")
_NUMBERED = re.compile(r"((?:\\.|[^\\])*?)(?:\[([0-9]+)\])?")
_LINK = re.compile(r"(.*)->([0-9]+)-([0-9]+)")
_SOURCE = re.compile(r"([0-9]+-[0-9.]+)(?:\[([0-9]+)_([0-9]+)\])?")
_ESCAPE = re.compile(r"\\([^\w\s]|[_tnr])")


@dataclass(frozen=True)
class Token:
    sentence: str
    text: str
    # In UTF-16 units, as Java counts.
    start: int
    end: int


@dataclass(eq=False)
class Annotation:
    line: int
    start: int
    end: int
    features: dict[str, str] = field(default_factory=dict)
    chain: str = ""


@dataclass(frozen=True)
class Relation:
    line: int
    features: dict[str, str]
    source: Annotation
    target: Annotation


@dataclass
class Layer:
    kind: str
    full_name: str
    columns: list[str]
    # By id, or by the token's address for one that has none.
    annotations: dict[str, Annotation] = field(default_factory=dict)
    relations: list[Relation] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.full_name.rpartition(".")[2]


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: " " if found[1] in "tnr" else found[1], text)


def _values(cell: str) -> list[str]:
    return [] if cell == "_" else _STACKED.findall(cell)


def _numbered(value: str) -> tuple[str, str | None]:
    """A feature's value, empty if it has none, and its annotation's id."""
    found = _NUMBERED.fullmatch(value)
    text, number = found.groups() if found else (value, None)
    return "" if text in ("*", "_") else _unescaped(text), number


class WebAnnoFile:
    def __init__(self, text: str) -> None:
        self.layers: list[Layer] = []
        self.tokens: list[Token] = []
        self._relation_cells: list[tuple[int, str, Layer, list[str]]] = []
        lines = text.split("\n")
        if not re.match(r"\s*#FORMAT=WebAnno TSV 3", text, re.IGNORECASE):
            raise Broken(1, "it does not open with `#FORMAT=WebAnno TSV 3`. Export it as WebAnno TSV v3")
        for number, line in enumerate(lines, 1):
            if declared := _LAYER.match(line):
                name, *columns = declared[2].strip().split("|")
                self.layers.append(Layer(declared[1], name, columns or [""]))
            elif line.strip() and not line.startswith("#"):
                self._row(number, line.split("\t"))
        for relation_cells in self._relation_cells:
            self._relations(*relation_cells)

    def base_of(self, layer: Layer, line: int = 1) -> Layer:
        """The layer whose spans a layer of relations joins."""
        for other in self.layers:
            if f"BT_{other.full_name}" == layer.columns[-1]:
                return other
        raise Broken(line, f"the header has no layer of spans for the relations {quoted(layer.name)}")

    def _row(self, line: int, cells: list[str]) -> None:
        width = 3 + sum(len(layer.columns) for layer in self.layers)
        if len(cells) < width or any(map(str.strip, cells[width:])):
            raise Broken(
                line, f"the header declares {width} columns between tabs, and this line has {len(cells)}"
            )
        address, offsets = _ADDRESS.fullmatch(cells[0]), _OFFSETS.fullmatch(cells[1])
        if not address or not offsets or int(offsets[1]) > int(offsets[2]):
            raise Broken(
                line,
                f"cannot read {quoted(' '.join(cells[:2]))}. A row starts like `1-2`, a tab and `4-9`. "
                "Spreadsheets turn those into dates",
            )
        start, end = int(offsets[1]), int(offsets[2])
        if not address[2] and start < end:
            if self.tokens and start < self.tokens[-1].end:
                raise Broken(line, f"the token starts at {start}, before the one above it ends")
            self.tokens.append(Token(address[1], _unescaped(cells[2]), start, end))
        place = 3
        for layer in self.layers:
            own, place = cells[place : place + len(layer.columns)], place + len(layer.columns)
            if layer.kind == SPANS:
                self._spans(layer, own, cells[0], Annotation(line, start, end))
            elif layer.kind == CHAINS:
                self._links(layer, own, Annotation(line, start, end))
            elif own[-1] != "_":
                self._relation_cells.append((line, cells[0], layer, own))

    @staticmethod
    def _extended(layer: Layer, key: str, row: Annotation) -> Annotation:
        found = layer.annotations.setdefault(key, Annotation(row.line, row.start, row.end))
        found.start, found.end = min(found.start, row.start), max(found.end, row.end)
        return found

    def _spans(self, layer: Layer, cells: list[str], address: str, row: Annotation) -> None:
        for place, (feature, cell) in enumerate(zip(layer.columns, cells, strict=True)):
            # A slot takes two columns, whose ids are those of other annotations.
            if any(name.startswith("ROLE_") for name in layer.columns[max(place - 1, 0) : place + 1]):
                continue
            for text, number in map(_numbered, _values(cell)):
                annotation = self._extended(layer, number or address, row)
                annotation.features |= {feature: text} if text and feature else {}

    def _links(self, layer: Layer, cells: list[str], row: Annotation) -> None:
        by_name = dict(zip(layer.columns, map(_values, cells), strict=True))
        links, types = by_name.get("referenceRelation", []), by_name.get("referenceType", [])
        found = [link for link in map(_LINK.fullmatch, links) if link]
        if not len(found) == len(links) == len(types):
            raise Broken(
                row.line,
                f"cannot read the chain {quoted(' '.join(cells))}. It is written like `pr[1]` and `coref->1-2`",
            )
        for link, kind in zip(found, types, strict=True):
            annotation = self._extended(layer, f"{link[2]}-{link[3]}", row)
            annotation.chain = link[2]
            features = {"referenceType": _numbered(kind)[0], "referenceRelation": _numbered(link[1])[0]}
            annotation.features |= {name: text for name, text in features.items() if text}

    def _relations(self, line: int, address: str, layer: Layer, cells: list[str]) -> None:
        spans, stacks = self.base_of(layer, line).annotations, list(map(_values, cells))
        for place, text in enumerate(stacks[-1]):
            found = _SOURCE.fullmatch(text)
            # The id 0 stands for an annotation that has none.
            keys = found and [
                token if number in (None, "0") else number
                for token, number in ((found[1], found[2]), (address, found[3]))
            ]
            if not keys or not all(key in spans for key in keys):
                raise Broken(line, f"the relation {quoted(text)} does not join two spans of its layer")
            named = zip(layer.columns[:-1], stacks, strict=False)
            features = {name: _numbered(stack[place])[0] for name, stack in named if place < len(stack)}
            layer.relations.append(Relation(line, features, spans[keys[0]], spans[keys[1]]))
