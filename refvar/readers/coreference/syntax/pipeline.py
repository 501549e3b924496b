"""Runs a spaCy pipeline over given words, and returns Universal Dependencies."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from refvar.errors import RefvarError
from refvar.readers.coreference.syntax import english
from refvar.readers.coreference.words import NO_PARENT, UNSTATED, Tree

HOW_TO_INSTALL = (
    "For English: `pip install 'refvar-analytics[parse]'`, `python -m spacy download en_core_web_sm`, "
    "then --parse en_core_web_sm."
)
# spaCy's own batch is counted in texts, and would hold far too many of this length.
STRETCHES_AT_ONCE = 8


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
