"""Turns the documents of a corpus into templates, whose referents have the wordings that the authors used."""

import re
from collections import Counter
from typing import Any

from refvar.db.connection import Store
from refvar.errors import RefvarError
from refvar.realise.referents import HUMAN, OTHER, telling_words
from refvar.realise.template import (
    DESCRIPTION,
    MAX_REFERENTS,
    NAME,
    PRONOUN,
    SHORT_NAME,
    Gap,
    Job,
    Original,
    Template,
)
from refvar.realise.words import PLURAL, POSSESSIVE, SUBJECT, THING, Words
from refvar.resources import sql_text

_MARKER = re.compile(r" ?['\u2019]s\b|(?<=s) ?['\u2019](?!\w)")
_FINAL_MARKER = re.compile(rf"(?:{_MARKER.pattern})\Z")


def _pronoun(chain: dict[str, Any], words: Words) -> str | None:
    used = Counter(found.by_case[SUBJECT] for word in chain["pronouns"] if (found := words.pronoun(word)))
    if used:
        return used.most_common(1)[0][0]
    kind = PLURAL if chain["number"] == "Plur" else THING if chain["animacy"] == OTHER else None
    return next((one.by_case[SUBJECT] for one in words.pronouns if one.kind == kind), None)


def _referent(chain: dict[str, Any], spans: list[dict[str, Any]], text: str, words: Words) -> dict[str, Any]:
    def used(form: str) -> list[str]:
        found = (
            _FINAL_MARKER.sub("", text[span["start"] : span["end"]]) for span in spans if span["form"] == form
        )
        return list(dict.fromkeys(filter(str.strip, found)))

    names, pronoun = used(NAME), _pronoun(chain, words)
    full = set(telling_words(names[0], words)) if names else set()
    return {
        NAME: names[:1],
        SHORT_NAME: [name for name in names if set(telling_words(name, words)) < full],
        DESCRIPTION: used(DESCRIPTION),
        PRONOUN: pronoun,
        # Most referents of unknown kind are things, and the pronoun says more than a named entity does.
        "animacy": None if pronoun and chain["pronouns"] else HUMAN if chain["animacy"] == HUMAN else OTHER,
    }


def _job(document: str, text: str, chains: list[dict[str, Any]], words: Words) -> Job | None:
    """Gaps cannot overlap, and referents must differ, so a chain that would break either rule stays as text."""
    is_covered, spans, referents, introductions = bytearray(len(text)), [], dict[str, Any](), set()
    for chain in chains:
        own: list[dict[str, Any]] = []
        for span in chain["spans"]:
            if not own or span["start"] >= own[-1]["end"]:
                own.append(span | {"entity": chain["entity"]})
        referent = _referent(chain, own, text, words)
        introduction = [telling_words(one, words) for one in referent[NAME] or referent[DESCRIPTION]][:1]
        overlaps = any(any(is_covered[span["start"] : span["end"]]) for span in own)
        if (
            introduction
            and introduction[0] not in introductions
            and not overlaps
            and len(referents) < MAX_REFERENTS
        ):
            referents[chain["entity"]] = referent
            introductions.update(introduction)
            spans += own
            for span in own:
                is_covered[span["start"] : span["end"]] = b"\1" * (span["end"] - span["start"])
    pieces, gaps, originals, read_to = [], [], [], 0
    for span in sorted(spans, key=lambda span: span["start"]):
        pieces.append(text[read_to : span["start"]])
        marker = _MARKER.match(text, span["end"]) if span["role"] == POSSESSIVE else None
        read_to = marker.end() if marker else span["end"]
        gaps.append(Gap(span["entity"], span["role"], span["mention"]))
        originals.append(Original(span["mention"], span["form"], text[span["start"] : read_to]))
    template = Template((*pieces, text[read_to:]), tuple(gaps))
    return Job(document, template, referents, tuple(originals)) if gaps else None


def corpus_jobs(store: Store, source: str, words: Words) -> list[Job]:
    rows = store.rows(sql_text("realise/documents"), {"source": source})
    if jobs := [job for row in rows if (job := _job(*row, words))]:  # type: ignore[call-arg]
        return jobs
    raise RefvarError(f"{source} is no corpus with running text and chains, so it gives no templates.")
