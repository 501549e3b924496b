"""Turns a document and one entity's mentions into a text with gaps."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from refvar.vocabulary import GAP

APOSTROPHES = "'\u2019"
POSSESSIVE_MARKER = re.compile(rf" ?[{APOSTROPHES}][sS]\b|(?<=[sxzSXZ]) ?[{APOSTROPHES}](?!\w)")
SENTENCES_OF_LEAD_IN = 2


class Sentence(NamedTuple):
    number: int
    paragraph: int | None
    text: str


class Mention(NamedTuple):
    id: str
    sentence: int
    start: int
    end: int
    text: str
    form: str
    role: str


@dataclass(frozen=True)
class Blanked:
    text: str
    # Where each mention's gap starts.
    starts: list[int]


def excerpt(sentences: list[Sentence], mentions: list[Mention]) -> list[Sentence]:
    """From the paragraph of the first gap to the sentence of the last."""
    first = next(sentence for sentence in sentences if sentence.number == mentions[0].sentence)
    start = first.number - SENTENCES_OF_LEAD_IN
    if first.paragraph is not None:
        start = min(sentence.number for sentence in sentences if sentence.paragraph == first.paragraph)
    return [sentence for sentence in sentences if start <= sentence.number <= mentions[-1].sentence]


def blank(sentences: list[Sentence], mentions: list[Mention]) -> Blanked:
    """`mentions` are in text order and do not overlap. A gap also takes a possessive marker that follows it."""
    text, starts, paragraph = "", [], None
    for sentence in sentences:
        if text:
            text += " " if sentence.paragraph == paragraph else "\n\n"
        paragraph, done = sentence.paragraph, 0
        for mention in (mention for mention in mentions if mention.sentence == sentence.number):
            text += sentence.text[done : mention.start]
            starts.append(len(text))
            text += GAP
            # After a subject, 's is "is" or "has".
            marker = (
                POSSESSIVE_MARKER.match(sentence.text, mention.end) if mention.role == "possessive" else None
            )
            done = marker.end() if marker else mention.end
            # A corpus may end a mention just short of the bracket that closes part of it.
            hidden = sentence.text[mention.start : done]
            if sentence.text[done : done + 1] == ")" and hidden.count("(") > hidden.count(")"):
                done += 1
        text += sentence.text[done:]
    return Blanked(text, starts)


def suggested_subject(mentions: list[Mention]) -> str:
    best = min(mentions, key=lambda mention: ("name", "description", "pronoun").index(mention.form))
    return re.sub(rf" ?[{APOSTROPHES}]s?$", "", best.text) if best.role == "possessive" else best.text


def suggested_pronouns(mentions: list[Mention]) -> str:
    pronouns = sorted(
        (m for m in mentions if m.form == "pronoun"), key=lambda m: (m.role != "subject", m.role)
    )
    return "/".join(list(dict.fromkeys(mention.text.lower() for mention in pronouns))[:3])
