"""VaREG's XML: TEXT > PARAGRAPH > SENTENCE > STRING or REFERENCE, with or without participants."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from refvar.columns import GAP
from refvar.db.connection import Store
from refvar.db.loading import SourceLoad, loading
from refvar.db.sources import experiments_on
from refvar.errors import InputError
from refvar.files.text import Places
from refvar.readers.corpus.xml_tree import Element, read_xml
from refvar.readers.request import Reader, Request

Records = list[dict[str, Any]]
HUMAN_CATEGORIES = ("person", "per", "human")
CLOSING = tuple(".,;:!?)")


@dataclass
class Texts:
    places: Places = field(default_factory=Places)
    documents: Records = field(default_factory=list)
    sentences: Records = field(default_factory=list)
    mentions: Records = field(default_factory=list)
    gapped_texts: Records = field(default_factory=list)
    slots: Records = field(default_factory=list)
    answers: Records = field(default_factory=list)

    def extend(self, other: "Texts") -> None:
        for name in ("documents", "sentences", "mentions", "gapped_texts", "slots", "answers"):
            getattr(self, name).extend(getattr(other, name))

    def add_corpus(self, load: SourceLoad) -> None:
        load.locate = self.places
        load.add("document_records", self.documents)
        load.add("sentence_records", self.sentences)
        load.add_chains(self.mentions)

    def add_experiment(self, load: SourceLoad, corpus: str) -> None:
        load.locate = self.places
        load.add("gapped_text_records", self.gapped_texts)
        load.add_slots_of(corpus, self.slots)
        load.add("response_records", self.answers)


def _joined(before: str, piece: str) -> str:
    needs_space = before and piece and not before[-1].isspace() and not piece.startswith(CLOSING)
    return f"{before} {piece}" if needs_space else before + piece


class _TextParser:
    def __init__(self, path: Path, root: Element, places: Places) -> None:
        self.path, self.root, self.found = path, root, Texts(places)
        self.document = self._attribute(root, "ID")
        self.genre = root.attributes.get("GENRE")
        self.title = next((title.tidy_text() for title in root.children("TITLE")), None)
        self.gapped = ""
        self.words = 0

    def _problem(self, element: Element, cause: str) -> InputError:
        return InputError(f"{self.path}:{element.line}: {cause}.")

    def _attribute(self, element: Element, name: str) -> str:
        if name not in element.attributes:
            raise self._problem(element, f"<{element.tag}> has no {name} attribute")
        return element.attributes[name].strip()

    def _only(self, parent: Element, *tags: str) -> list[Element]:
        """The children, refusing any whose references would otherwise be lost."""
        children = [child for child in parent.content if isinstance(child, Element)]
        for child in children:
            if child.tag not in tags:
                raise self._problem(
                    child, f"<{parent.tag}> holds <{child.tag}>; expected {' or '.join(tags)}"
                )
        return children

    def parse(self) -> Texts:
        self._only(self.root, "TITLE", "PARAGRAPH")
        for number, paragraph in enumerate(self.root.children("PARAGRAPH"), 1):
            self.gapped += "\n\n" if self.gapped else ""
            for sentence in self._only(paragraph, "SENTENCE"):
                self._sentence(sentence, number)
        named = {"document": self.document}
        metadata = {name.lower(): value for name, value in self.root.attributes.items() if name != "ID"}
        self.found.documents.append(named | {"genre": self.genre, "title": self.title, "metadata": metadata})
        names = (mention["text"] for mention in self.found.mentions if mention["label"].lower() == "name")
        referent = next(names, self.title)
        for slot in self.found.slots:
            slot["referent"] = referent
        self.found.gapped_texts.append(
            named | {"list": self.path.parent.name, "subject": referent, "text": self.gapped}
        )
        return self.found

    def _sentence(self, sentence: Element, paragraph: int) -> None:
        place = {"document": self.document, "paragraph": paragraph, "sentence": len(self.found.sentences) + 1}
        self._only(sentence, "STRING", "REFERENCE")
        text, words_before = "", self.words
        for part in sentence.content:
            if isinstance(part, str) or part.tag == "STRING":
                piece = " ".join(part.split()) if isinstance(part, str) else part.tidy_text()
                text, self.gapped = _joined(text, piece), _joined(self.gapped, piece)
                self.words += sum(any(map(str.isalnum, word)) for word in piece.split())
                continue
            mention = self._reference(part)
            text = _joined(text, mention["text"])
            self.found.mentions.append(
                mention
                | place
                | {"start_char": len(text) - len(mention["text"]), "end_char": len(text)}
                | {"first_word": mention["start_word"] - words_before, "last_word": self.words - words_before}
            )
        self.found.sentences.append(place | {"text": text})

    def _kind_of_referent(self, reference: Element) -> tuple[str | None, str]:
        """Its type and its animacy. The text may give the one, and the text or the reference the other."""
        animacy = self.root.attributes.get("TOPIC-ANIMACY")
        # VaREG's animate topics are all people.
        animacy = "human" if (animacy or "").lower() == "animate" else animacy
        if category := (self.root.attributes | reference.attributes).get("SEMCAT", "").strip().lower():
            is_human = category in HUMAN_CATEGORIES
            return "human" if is_human else category, animacy or ("human" if is_human else "other")
        return {"human": "human", "inanimate": "other"}.get((animacy or "").lower()), animacy or "unknown"

    def _reference(self, reference: Element) -> dict[str, Any]:
        slot = f"{self.document}_{self._attribute(reference, 'ID')}"
        self._only(reference, "ORIGINAL-REFEX", "PARTICIPANTS-REFEX")
        originals = [
            refex for group in reference.children("ORIGINAL-REFEX") for refex in group.children("REFEX")
        ]
        if len(originals) != 1:
            raise self._problem(reference, "<REFERENCE> needs exactly one <REFEX> in <ORIGINAL-REFEX>")
        label = self._attribute(originals[0], "TYPE")
        wording = "" if label.lower() in ("empty", "zero") else originals[0].tidy_text()
        self.gapped = _joined(self.gapped, GAP)
        self.found.slots.append(
            {
                "slot": slot,
                "mention": slot,
                "gap_name": slot,
                "gap_number": len(self.found.slots) + 1,
                "start_char": len(self.gapped) - len(GAP),
                "end_char": len(self.gapped),
            }
        )
        self.found.answers += [
            {
                "ordinal": self.found.places.add(self.path, answer.line),
                "slot": slot,
                "participant": answer.attributes.get("PARTICIPANT-ID"),
                "text": answer.tidy_text(),
                "label": self._attribute(answer, "TYPE"),
            }
            for group in reference.children("PARTICIPANTS-REFEX")
            for answer in self._only(group, "REFEX")
        ]
        start_word = self.words + 1
        self.words += len(wording.split())
        referent_type, animacy = self._kind_of_referent(reference)
        return {
            "ordinal": self.found.places.add(self.path, reference.line),
            "mention": slot,
            "genre": self.genre,
            "entity": "topic",
            "referent_type": referent_type,
            "text": wording,
            "label": label,
            "grammatical_role": reference.attributes.get("SYNCAT", "unknown"),
            "animacy": animacy,
            "start_word": start_word,
            "end_word": self.words,
            # Only the topic is annotated, so its competitors cannot be counted.
            "competing_referents": None,
        }


def parse_file(path: Path, places: Places, encoding: str | None) -> Texts:
    """One <TEXT>, or any root element that holds several."""
    root = read_xml(path, encoding)
    roots = [root] if root.tag == "TEXT" else root.children("TEXT")
    if not roots:
        raise InputError(f"{path}:{root.line}: no <TEXT> element, so this is not VaREG-style XML.")
    texts = Texts(places)
    for text in roots:
        texts.extend(_TextParser(path, text, places).parse())
    return texts


def parse_files(
    paths: Iterable[Path], skipped: list[str] | None = None, encoding: str | None = None
) -> Texts:
    """Problems in any file are raised together, or added to `skipped` if that is given."""
    texts, problems = Texts(), []
    for path in paths:
        try:
            texts.extend(parse_file(path, texts.places, encoding))
        except InputError as error:
            problems += error.problems
    if skipped is not None:
        skipped += problems
    elif problems:
        raise InputError(problems)
    return texts


def _load(store: Store, paths: Sequence[Path], request: Request) -> list[str]:
    texts = parse_files(paths, request.skipped if request.skip_broken else None, request.encoding)
    source = request.source()
    with loading(store, source, replace=request.replace, synonyms=request.labels) as load:
        texts.add_corpus(load)
    if not texts.answers:
        return [source.name]
    experiment = replace(source, name=f"{source.name}_human", kind="human", corpus=source.name)
    is_ours = experiment.name in experiments_on(store, source.name)
    with loading(store, experiment, replace=request.replace and is_ours, synonyms=request.labels) as load:
        texts.add_experiment(load, source.name)
    return [source.name, experiment.name]


READER = Reader(_load, (".xml",), ("labels", "forms", "skip_broken"), r"(?is)\A\s*<.*<ORIGINAL-REFEX\b")
