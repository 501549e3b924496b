"""Gives documents the sentence breaks, syntax and named entities that their files lack. What a file states stays."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from refvar.errors import RefvarError
from refvar.progress import counting
from refvar.readers.corpus import english
from refvar.readers.corpus.document import (
    DEPENDENCIES,
    NAMED_ENTITY,
    NO_PARENT,
    UNSTATED,
    ZERO,
    Document,
    Tree,
    split_sentences,
    words_of,
)
from refvar.readers.corpus.notices import Notices, placeholder_among
from refvar.readers.corpus.splitting import starts_by_punctuation

HOW_TO_INSTALL = (
    "For English: `pip install 'refvar-analytics[parse]'`, `python -m spacy download en_core_web_sm`, "
    "then --parse en_core_web_sm."
)
# spaCy's own batch is counted in texts, and would hold far too many of this length.
STRETCHES_AT_ONCE = 8

# Short documents wait until there are this many words, since spaCy is much faster on batches.
GROUP_WORDS = 20_000
# The parser's memory grows with the length of what it is given at once.
STRETCH_WORDS = 500
MAX_STRETCH_WORDS = 3_000
# Running English is about half stop words, and other languages have a tenth or less of its list.
MIN_STOP_WORD_SHARE = 0.2
WORDS_TO_TELL_A_LANGUAGE = 100
NO_TREES = (
    "documents with no syntax, so that a mention is excluded as no_syntax unless the file gives its form"
)
NO_ROLES = (
    "documents with forms but no syntax, so that roles are unknown and no rule of syntax excludes a mention"
)
ASK_FOR_A_PARSER = f"Add --parse MODEL to have spaCy parse them. {HOW_TO_INSTALL}"


@dataclass(frozen=True)
class Stretch:
    """Words to parse together."""

    forms: list[str]
    spaces_after: list[bool]
    # None leaves it to the parser.
    opens_sentence: list[bool | None]


class Parsed(NamedTuple):
    tree: Tree
    sentence_starts: list[int]
    # For each word in a named entity, its type.
    names: dict[int, str]


def _loaded(model: str) -> Any:
    try:
        import spacy
    except ImportError as error:
        raise RefvarError(f"--parse needs spaCy and one of its pipelines. {HOW_TO_INSTALL}") from error
    folder = Path(model).expanduser()
    try:
        return spacy.load(folder if model.startswith("~") else model)
    except (OSError, ValueError, ImportError, AttributeError, TypeError) as error:
        raise RefvarError(
            f"--parse: {model!r} is no spaCy pipeline that is installed, nor a folder with one "
            f"({str(error).strip().splitlines()[0]}) {HOW_TO_INSTALL}"
        ) from error


class Pipeline:
    def __init__(self, model: str) -> None:
        self._spacy = _loaded(model)
        meta = self._spacy.meta
        self.name = f"spaCy's {meta['lang']}_{meta['name']} {meta['version']}"
        self.language, self.stop_words = self._spacy.lang, self._spacy.Defaults.stop_words
        parsers, self.name_finders = (
            [name for name in self._spacy.pipe_names if result in self._spacy.get_pipe_meta(name).assigns]
            for result in ("token.dep", "doc.ents")
        )
        labels = {label for name in parsers for label in getattr(self._spacy.get_pipe(name), "labels", ())}
        self._has_english_labels = english.TELLING_LABEL in labels
        if "nsubj" not in labels:
            has = (
                f"has labels such as {', '.join(sorted(labels)[1:4])}"
                if labels
                else "has no dependency parser"
            )
            raise RefvarError(
                f"--parse: {model} {has}. refvar reads Universal Dependencies, and the labels of spaCy's English "
                "pipelines. Choose another, or parse the corpus into CoNLL-U with Stanza or UDPipe."
            )

    def _text_of(self, key: int) -> str:
        return self._spacy.vocab.strings[key] or UNSTATED

    def _tree(self, parsed: Any) -> Tree:
        if not parsed.has_annotation("POS"):
            raise RefvarError(f"--parse: {self.name} gives no parts of speech. Choose another pipeline.")
        # Whole columns are several times faster to read than tokens.
        columns = parsed.to_array(["HEAD", "ORTH", "TAG", "LEMMA", "POS", "MORPH", "DEP"]).T
        forms, tags, lemmas, upos, features, labels = (
            list(map(self._text_of, ids)) for ids in columns[1:].tolist()
        )
        offsets = enumerate(columns[0].astype("int64").tolist())
        parents = [node + offset if offset else NO_PARENT for node, offset in offsets]
        tree = Tree(
            parents, lemmas, upos, features, ["dep" if label == UNSTATED else label for label in labels]
        )
        if self._has_english_labels:
            tree.features = list(map(english.features_with, tags, forms, features))
            english.make_universal(tree, forms)
        else:
            tree.relation = [label.lower() for label in tree.relation]
        return tree

    def parse(self, stretches: Iterable[Stretch], with_names: bool) -> Iterator[Parsed]:
        from spacy.tokens import Doc

        texts = (
            Doc(
                self._spacy.vocab,
                stretch.forms,
                stretch.spaces_after,
                sent_starts=list(stretch.opens_sentence),
            )
            for stretch in stretches
        )
        unwanted = [] if with_names else self.name_finders
        for parsed in self._spacy.pipe(texts, batch_size=STRETCHES_AT_ONCE, disable=unwanted):
            names = {
                word: entity.label_ for entity in parsed.ents for word in range(entity.start, entity.end)
            }
            yield Parsed(self._tree(parsed), [sentence.start for sentence in parsed.sents], names)


def _inside_mentions(document: Document) -> list[bool]:
    """Whether a sentence that started at each node would cut a mention."""
    inside = np.zeros(len(document.syntax), bool)
    for span in document.spans:
        for first, last in span.parts:
            inside[first + 1 : last + 1] = True
    return inside.tolist()


class _Parsing:
    """One document on its way through the parser."""

    def __init__(self, document: Document, needs_names: bool) -> None:
        self.document, self.words, self.tree = document, words_of(document), Tree.of(document)
        self._inside_mentions = _inside_mentions(document)
        self._stated_starts = set()
        self.needs_names = needs_names and not any(
            NAMED_ENTITY in features for features in self.tree.features
        )
        # The nodes to parse; those of the sentences that lack tags or a tree; and of those that lack a tree.
        self._nodes: list[int] = []
        self._lacking: set[int] = set()
        self._treeless: set[int] = set()
        for start, stop in pairwise([*self.words.sentence_starts, len(self.words.forms)]):
            nodes = [node for node in range(start, stop) if self.words.forms[node] != ZERO]
            if all(self.tree.relation[node] == UNSTATED for node in nodes):
                self._treeless.update(nodes)
            if self._treeless.issuperset(nodes) or any(self.tree.upos[node] == UNSTATED for node in nodes):
                self._lacking.update(nodes)
            elif not self.needs_names:
                continue
            self._nodes += nodes
            self._stated_starts.update(nodes[:1])
        self.runs = list(self._runs())
        self._found_starts: list[int] = []

    def _runs(self) -> Iterator[list[int]]:
        """The nodes in stretches, cut between sentences where possible."""
        cuts = set(self._stated_starts)
        if not self.document.has_sentence_breaks:
            cuts.update(starts_by_punctuation(self.words, self._inside_mentions))
        places = [*(place for place, node in enumerate(self._nodes) if node in cuts), len(self._nodes)]
        start = 0
        while start < len(self._nodes):
            following = places[min(bisect_right(places, start + STRETCH_WORDS), len(places) - 1)]
            stop = min(following, start + MAX_STRETCH_WORDS)
            yield self._nodes[start:stop]
            start = stop

    def _opens_sentence(self, node: int) -> bool | None:
        if node in self._stated_starts:
            return True
        return False if self.document.has_sentence_breaks or self._inside_mentions[node] else None

    def stretch(self, nodes: list[int]) -> Stretch:
        return Stretch(
            [self.words.forms[node] for node in nodes],
            [*(self.words.spaces[node] for node in nodes[1:]), False],
            [True, *map(self._opens_sentence, nodes[1:])],
        )

    def take(self, nodes: list[int], parsed: Tree, sentence_starts: list[int], names: dict[int, str]) -> None:
        tree = self.tree
        for place, node in enumerate(nodes):
            if node not in self._lacking:
                continue
            if node in self._treeless:
                parent = parsed.parent[place]
                tree.parent[node] = NO_PARENT if parent == NO_PARENT else nodes[parent]
                tree.relation[node] = parsed.relation[place]
            if tree.upos[node] == UNSTATED:
                tree.upos[node] = parsed.upos[place]
            # Features that go with another tag than the file's would contradict it.
            if tree.features[node] == UNSTATED and tree.upos[node] == parsed.upos[place]:
                tree.features[node] = parsed.features[place]
            if tree.lemma[node] == UNSTATED:
                tree.lemma[node] = parsed.lemma[place]
        for place, name in names.items() if self.needs_names else ():
            tree.features[nodes[place]] += NAMED_ENTITY + name
        self._found_starts += (
            nodes[place] for place in sentence_starts if self._opens_sentence(nodes[place]) is None
        )

    def finish(self, parser: str) -> None:
        document, syntax = self.document, self.document.syntax
        document.syntax = self.tree.staged(
            syntax["form"].to_pylist(), syntax["is_empty"].to_pylist(), document.base
        )
        if self._lacking:
            document.automatic.append(f"tags and dependencies by {parser}")
        if self.needs_names:
            document.automatic.append(f"named entities by {parser}")
        if self._found_starts:
            split_sentences(document, self._found_starts)
            document.automatic.append(f"sentence breaks by {parser}")


def _may_be_parsed(document: Document) -> bool:
    return document.rules == DEPENDENCIES and document.has_text


class SyntaxSupply:
    def __init__(self, model: str | None, notices: Notices, known_types: Mapping[str, str | None]) -> None:
        self._pipeline, self._notices = Pipeline(model) if model else None, notices
        self._known_types = known_types

    def _lacks_types(self, document: Document) -> bool:
        return not document.entity_types or bool(placeholder_among(document.entity_types, self._known_types))

    def _make_do(self, document: Document) -> None:
        """Without a parser."""
        if not document.has_sentence_breaks and (
            starts := list(starts_by_punctuation(words_of(document), _inside_mentions(document)))
        ):
            split_sentences(document, starts)
            document.automatic.append("sentence breaks by punctuation")
        if pc.all(pc.equal(document.syntax["relation"], UNSTATED)).as_py():
            statements = [span.statement for span in document.spans]
            place = f"{document.path}:{document.line}"
            if not all(stated and "no_syntax" in stated.denied for stated in statements):
                self._notices.add(NO_TREES, place, ASK_FOR_A_PARSER)
            elif not all(stated and stated.role for stated in statements):
                self._notices.add(NO_ROLES, place, ASK_FOR_A_PARSER)

    def _check_language(self, parsing: _Parsing, pipeline: Pipeline) -> None:
        words = [form.lower() for form in parsing.words.forms if form.isalpha()]
        if parsing.runs and len(words) >= WORDS_TO_TELL_A_LANGUAGE and pipeline.stop_words:
            share = sum(word in pipeline.stop_words for word in words) / len(words)
            if share < MIN_STOP_WORD_SHARE:
                self._notices.add(
                    f"documents that may not be in the parser's language ({pipeline.language})",
                    f"{parsing.document.path}:{parsing.document.line}: {share:.0%} of the words are its common ones",
                    "If they are not, their forms and roles are worthless.",
                )

    def _parse(self, group: list[Document], pipeline: Pipeline, advance: Callable[[int], object]) -> None:
        parsings = [
            _Parsing(document, bool(pipeline.name_finders) and self._lacks_types(document))
            for document in group
            if _may_be_parsed(document)
        ]
        runs = [(parsing, nodes) for parsing in parsings for nodes in parsing.runs]
        stretches = (parsing.stretch(nodes) for parsing, nodes in runs)
        results = pipeline.parse(stretches, any(parsing.needs_names for parsing in parsings))
        for (parsing, nodes), result in zip(runs, results, strict=True):
            parsing.take(nodes, *result)
            advance(len(nodes))
        for parsing in parsings:
            parsing.finish(pipeline.name)
            self._check_language(parsing, pipeline)

    def completed(self, documents: Iterable[Document]) -> Iterator[Document]:
        if self._pipeline is None:
            for document in documents:
                if _may_be_parsed(document):
                    self._make_do(document)
                yield document
            return
        with counting("Parsing", "words") as advance:
            group, words = [], 0
            for document in documents:
                group.append(document)
                words += len(document.syntax)
                if words >= GROUP_WORDS:
                    self._parse(group, self._pipeline, advance)
                    yield from group
                    group, words = [], 0
            self._parse(group, self._pipeline, advance)
            yield from group
