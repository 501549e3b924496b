"""A document of an annotated corpus, as its parser found it: sentences, nodes and spans."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from refvar.readers.corpus.penn import restored_spaces, unescaped

MAX_DOCUMENT_LINES = 500_000
MAX_DOCUMENT_CHARACTERS = 50_000_000
MAX_DOCUMENT_WORDS = 2_000_000
MAX_NESTING = 200
# Summed over a document's mentions. Each covered word is a row when heads are derived.
MAX_COVERED_WORDS = 2_000_000

# What CoNLL-U writes for a value that is not annotated, and the rules take as such.
UNSTATED = "_"
# The form of a zero, which is a node but no word.
ZERO = ""
NO_PARENT = -1
UNIVERSAL_TAGS = (
    *("ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM"),
    *("PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X"),
)
# The type of the named entity that a word is in is staged among its features, behind this.
NAMED_ENTITY = "|NamedEntity="
TAG_COLUMNS = ("lemma", "upos", "features", "relation")


class Broken(Exception):
    """What is wrong with a document, and on which line of its file."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:60]}…")


@dataclass(frozen=True)
class Rules:
    """How a kind of syntax becomes each span's form, role and grounds for exclusion."""

    # The name under which the syntax is staged, and the file in sql/ that reads it.
    table: str
    traits: str


DEPENDENCIES = Rules("staged_words", "readers/corpus/dependency_traits")
CONSTITUENTS = Rules("staged_tree", "readers/corpus/constituent_traits")
GLOSSES = Rules("staged_glosses", "readers/corpus/graid_traits")


@dataclass(frozen=True, slots=True)
class Statement:
    """What a file says of a mention outright. It outranks what the rules derive from syntax."""

    form: str | None = None
    role: str | None = None
    # An exclusion that applies, and those that are known not to.
    ground: str | None = None
    denied: tuple[str, ...] = ()
    # What the label `form` means, once the load has looked it up.
    fine_form: str | None = None


@dataclass(slots=True)
class Span:
    # Empty in a text without chains.
    entity: str
    line: int
    # The first and last node of each part.
    parts: list[tuple[int, int]]
    entity_type: str | None = None
    # Counts the span's own nodes from 1.
    declared_head: str = ""
    # The text of its opening bracket, and the names of the fields in it.
    fields: str | None = None
    field_names: str | None = None
    statement: Statement | None = None

    def size(self) -> int:
        size = 0
        for first, last in self.parts:
            size += last - first + 1
        return size

    def head_node(self) -> int | None:
        if not self.declared_head.isdecimal() or len(self.declared_head) > 9:
            return None
        remaining = int(self.declared_head) - 1
        for first, last in self.parts:
            if 0 <= remaining <= last - first:
                return first + remaining
            remaining -= last - first + 1
        return None


class Passage:
    """The lines of one document, gathered up to the limits."""

    def __init__(self, first_line: int) -> None:
        self.first_line = first_line
        self.lines = self.characters = 0
        self._pieces: list[str] = []

    @classmethod
    def of(cls, lines: Iterable[str]) -> "Passage":
        """A whole file as one document. Reading stops at the limits."""
        passage = cls(1)
        for line in lines:
            passage.add(line)
            if passage._is_too_long():
                break
        return passage

    def _is_too_long(self) -> bool:
        return self.lines > MAX_DOCUMENT_LINES or self.characters > MAX_DOCUMENT_CHARACTERS

    def add(self, text: str) -> None:
        if not self._is_too_long():
            self._pieces.append(text)
        self.lines += text.count("\n")
        self.characters += len(text)

    def text(self) -> str:
        self._pieces = ["".join(self._pieces)]
        return self._pieces[0]

    def split_off_comments(self) -> "Passage":
        """Hand the comments at the end to the document that follows."""
        text = self.text()
        end = len(text)
        while end and not self._is_too_long() and text[start := text.rfind("\n", 0, end - 1) + 1] == "#":
            end = start
        self._pieces = [text[:end]]
        self.lines -= text.count("\n", end)
        following = Passage(self.first_line + self.lines)
        following.add(text[end:])
        return following

    def check_length(self, fix: str) -> None:
        if self._is_too_long():
            raise Broken(
                self.first_line,
                f"the document has over {MAX_DOCUMENT_LINES:,} lines or "
                f"{MAX_DOCUMENT_CHARACTERS:,} characters. {fix}",
            )


@dataclass(frozen=True)
class Placement:
    """The sentences of a document, and where each node is in them."""

    texts: list[str]
    # By node: a place in `texts`; the word's number in it (the word before, for an empty node); its offsets.
    sentences: np.ndarray
    words: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    # The ids, such as `3.1`, of the nodes that are empty.
    empty_nodes: dict[int, str]


class Document:
    """Nodes are the words and empty nodes, numbered from 0. In `syntax` they count from `base`."""

    def __init__(
        self,
        path: Path,
        line: int,
        name: str,
        base: int,
        placement: Placement,
        syntax: pa.Table,
        rules: Rules = DEPENDENCIES,
    ) -> None:
        self.path, self.line, self.name, self.base = path, line, name, base
        self.placement, self.syntax, self.rules = placement, syntax, rules
        # Without breaks, each "sentence" is a paragraph or the whole text, and is still to be split.
        self.has_sentence_breaks = True
        # Without text, only the words of the mentions are known, and sentences are not.
        self.has_text = True
        # What a program supplied, each such as "chains by Stanza".
        self.automatic: list[str] = []
        self.genre: str | None = None
        self.title: str | None = None
        self.metadata: dict[str, str] = {}
        self.paragraphs: list[int | None] = [None] * len(placement.texts)
        self.speakers: list[str | None] = [None] * len(placement.texts)
        # What holds for all its mentions, and can serve as a feature.
        self.annotation: dict[str, str] = {}
        self.spans: list[Span] = []
        # If it has no spans for a more telling reason than that it is unannotated.
        self.why_no_spans: str | None = None
        # What to tell the user about, each with a line and an example.
        self.notices: list[tuple[str, int, str]] = []
        self.characters = self.covered_words = 0
        self.entity_types: set[str] = set()

    def settle_spans(self) -> None:
        """Put spans in reading order, outer first, once each, and note what is odd about them."""
        # AnCora gives such an id to every mention that is in no chain.
        for number, span in enumerate(
            span for span in self.spans if span.entity.upper().startswith("NOCOREF")
        ):
            span.entity = f"{span.entity}:{number + 1}"
        distinct: dict[tuple, Span] = {}
        types: dict[str, str] = {}
        retyped = set()
        for span in sorted(self.spans, key=lambda span: (span.parts[0][0], -span.parts[-1][1], span.entity)):
            if distinct.setdefault((span.entity, *span.parts), span) is not span:
                self.notices.append(("repeated mentions, counted once", span.line, f"entity {span.entity}"))
                continue
            self.covered_words += span.size()
            if self.covered_words > MAX_COVERED_WORDS:
                raise Broken(
                    span.line,
                    f"the mentions cover over {MAX_COVERED_WORDS:,} words between them. Split the document",
                )
            if span.declared_head and span.head_node() is None:
                what = "declared heads that are no word of their mention, so ignored"
                self.notices.append((what, span.line, f"head {quoted(span.declared_head)}"))
            if span.entity_type and span.entity not in retyped:
                first = types.setdefault(span.entity, span.entity_type)
                if first != span.entity_type:
                    retyped.add(span.entity)
                    example = f"entity {span.entity} is {first}, then {span.entity_type}"
                    self.notices.append(("entities whose type changes; the first holds", span.line, example))
        self.spans, self.entity_types = list(distinct.values()), set(types.values())
        self._exclude_shared_spans()

    def _exclude_shared_spans(self) -> None:
        """Words that are a mention of several entities are one choice of form, which counts in the longest chain."""
        if len({tuple(span.parts) for span in self.spans}) == len(self.spans):
            return
        lengths, counted = Counter(span.entity for span in self.spans), dict[tuple, Span]()
        for span in sorted(self.spans, key=lambda span: -lengths[span.entity]):
            if (other := counted.setdefault(tuple(span.parts), span)) is not span:
                span.statement = replace(span.statement or Statement(), ground="shared_span")
                example = f"entities {other.entity} and {span.entity}"
                self.notices.append(("spans that are in two entities, counted once", span.line, example))


@dataclass
class Tree:
    """Universal Dependencies, by node."""

    parent: list[int]
    lemma: list[str]
    upos: list[str]
    features: list[str]
    relation: list[str]

    @classmethod
    def blank(cls, size: int) -> "Tree":
        return cls([NO_PARENT] * size, *([UNSTATED] * size for _ in TAG_COLUMNS))

    @classmethod
    def of(cls, document: Document) -> "Tree":
        parents = document.syntax["parent"].to_pylist()
        return cls(
            [NO_PARENT if parent is None else parent - document.base for parent in parents],
            *(document.syntax[name].to_pylist() for name in TAG_COLUMNS),
        )

    def node_in_circle(self) -> int | None:
        # The added last place stands for the root, and is its own parent.
        ancestors = np.array([*self.parent, NO_PARENT])
        for _ in range(len(ancestors).bit_length()):
            ancestors = ancestors[ancestors]
        return next(iter(np.flatnonzero(ancestors >= 0).tolist()), None)

    def staged(self, forms: Sequence[str], is_empty: Sequence[bool], base: int) -> pa.Table:
        parents = np.array(self.parent, np.int64)
        return pa.table(
            {
                "node": np.arange(base, base + len(forms)),
                "parent": pa.array(parents + base, mask=parents < 0),
                "form": pa.array(forms, pa.string()),
                **{name: pa.array(getattr(self, name), pa.string()) for name in TAG_COLUMNS},
                "is_empty": pa.array(is_empty, pa.bool_()),
            }
        )


@dataclass
class Words:
    forms: list[str] = field(default_factory=list)
    # Whether each has a space before it.
    spaces: list[bool] = field(default_factory=list)
    sentence_starts: list[int] = field(default_factory=list)

    def add_sentence(self, tokens: Sequence[str], tags: Sequence[str] = ()) -> None:
        """From a format that keeps no spacing. Penn `tags`, if it has them, help to restore that."""
        if tokens:
            self.sentence_starts.append(len(self.forms))
            self.forms += map(unescaped, tokens)
            self.spaces += restored_spaces(tokens, tags or [UNSTATED] * len(tokens))

    def placement(self) -> Placement:
        texts, places, empty_nodes = list[str](), [], {}
        for start, stop in zip(
            self.sentence_starts, [*self.sentence_starts[1:], len(self.forms)], strict=False
        ):
            pieces, length, word, zeros = [], 0, 0, 0
            for node in range(start, stop):
                form = self.forms[node]
                if form == ZERO:
                    zeros += 1
                    empty_nodes[node] = f"{word}.{zeros}"
                else:
                    pieces.append(f" {form}" if word and self.spaces[node] else form)
                    length, word, zeros = length + len(pieces[-1]), word + 1, 0
                places.append((len(texts), word, length - len(form), length))
            texts.append("".join(pieces))
        sentences, words, starts, ends = np.array(places, np.int64).reshape(-1, 4).T
        return Placement(texts, sentences, words, starts, ends, empty_nodes)

    def document(self, path: Path, line: int, name: str, base: int, tree: Tree | None = None) -> Document:
        check_word_count(len(self.forms), line)
        is_empty = [form == ZERO for form in self.forms]
        syntax = (tree or Tree.blank(len(self.forms))).staged(self.forms, is_empty, base)
        return Document(path, line, name, base, self.placement(), syntax)


def check_word_count(words: int, line: int) -> None:
    if words > MAX_DOCUMENT_WORDS:
        raise Broken(line, f"the document has over {MAX_DOCUMENT_WORDS:,} words. Split it")


def words_of(document: Document) -> Words:
    placement = document.placement
    opens_sentence = np.diff(placement.sentences, prepend=-1) > 0
    is_apart = placement.starts > np.roll(placement.ends, 1)
    forms = document.syntax["form"].to_pylist()
    return Words(
        [ZERO if node in placement.empty_nodes else form or UNSTATED for node, form in enumerate(forms)],
        (opens_sentence | is_apart).tolist(),
        np.flatnonzero(opens_sentence).tolist(),
    )


def split_sentences(document: Document, first_words: Iterable[int]) -> None:
    """Start a further sentence at each of these nodes, or at the zeros just before it."""
    words = words_of(document)
    starts = set(words.sentence_starts)
    for node in first_words:
        while node not in starts and words.forms[node - 1] == ZERO:
            node -= 1
        starts.add(node)
    words.sentence_starts = sorted(starts)
    blocks = document.placement.sentences[words.sentence_starts].tolist()
    document.paragraphs = [document.paragraphs[block] for block in blocks]
    document.speakers = [document.speakers[block] for block in blocks]
    document.placement = words.placement()
