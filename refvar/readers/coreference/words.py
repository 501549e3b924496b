"""Makes a document from a list of words, for the formats that have no layout or trees of their own."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from refvar.readers.coreference.annotated import MAX_DOCUMENT_WORDS, Broken, Document, Placement
from refvar.readers.coreference.syntax.penn import restored_spaces, unescaped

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
