"""What a referent may be called, and which of those wordings tell it from the others in a text."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from refvar.errors import RefvarError
from refvar.realise.template import DESCRIPTION, DRAWN, NAME, PRONOUN, SHORT_NAME, Template
from refvar.realise.words import (
    CASES,
    OBJECT,
    PERSON,
    PLURAL,
    POSSESSIVE,
    REFLEXIVE,
    SUBJECT,
    THING,
    Pronoun,
    Words,
)

FIELDS = (*DRAWN, "animacy")
HUMAN, OTHER = ANIMACIES = ("human", "other")

# Text, or text for each role.
Wording = str | Mapping[str, str]


@dataclass(frozen=True)
class Referent:
    # By name, short_name and description. A choice that it lacks is absent.
    wordings: Mapping[str, list[Wording]]
    pronoun: Pronoun | None
    animacy: str | None
    # As the Yankees are, and one person who is called they is not.
    is_plural: bool = False

    @property
    def kind(self) -> str | None:
        return self.pronoun.kind if self.pronoun else None

    @property
    def introduction(self) -> Wording:
        return (self.wordings.get(NAME) or self.wordings[DESCRIPTION])[0]

    def could_be_called(self, pronoun: str, animacy: str | None) -> bool:
        """Whether a reader might take for it a pronoun that was meant for a referent of this animacy."""
        if self.pronoun:
            return pronoun in self.pronoun.by_case.values()
        return None in (animacy, self.animacy) or animacy == self.animacy


def plain(wording: Wording) -> str:
    return wording if isinstance(wording, str) else wording.get(SUBJECT) or next(iter(wording.values()))


def _wordings(given: Any, what: str) -> list[Wording]:
    """A table's empty cell is no wording, like None."""
    found: list[Wording] = []
    for one in given if isinstance(given, list | tuple) else [given]:
        if isinstance(one, str):
            found += [one.strip()] if one.strip() else []
        elif isinstance(one, Mapping) and one and all(isinstance(text, str) for text in one.values()):
            found.append(one)
        elif pd.isna(one) is not True:
            raise RefvarError(f"{what} must be text, not {one!r}.")
    return found


def read_pronoun(given: Wording, words: Words) -> Pronoun | None:
    """From she, she/her, all four cases between slashes, or a word for each role."""
    if not isinstance(given, str):
        known = words.pronoun(plain(given).lower())
        return (
            Pronoun(known.kind, {REFLEXIVE: known.by_case[REFLEXIVE], **given})
            if known
            else Pronoun(PERSON, given)
        )
    parts = [part.strip() for part in given.split("/")]
    known = words.pronoun(parts[0].lower())
    if len(parts) == len(CASES) and all(parts) and not (known and known.by_case[OBJECT] == parts[1].lower()):
        return Pronoun(PERSON, dict(zip(CASES, parts, strict=True)))
    return known


def animacy_of(pronoun: Pronoun | None) -> str | None:
    return {PERSON: HUMAN, THING: OTHER}.get(pronoun.kind) if pronoun else None


def read_referent(key: str, given: Any, words: Words) -> Referent:
    if not isinstance(given, Mapping):
        raise RefvarError(
            f"The referent {key!r} must be a dict, such as {{'name': 'Ada', 'pronoun': 'she'}}."
        )
    if unknown := [field for field in given if field not in FIELDS]:
        raise RefvarError(f"The referent {key!r} has {unknown[0]!r}. Accepted: {', '.join(FIELDS)}.")
    stated = {
        field: found for field in given if (found := _wordings(given[field], f"The {field} of {key!r}"))
    }
    for field in stated.keys() - {DESCRIPTION, SHORT_NAME}:
        if len(stated[field]) > 1:
            raise RefvarError(f"The referent {key!r} has more than one {field}.")
    if NAME not in stated and (SHORT_NAME in stated or DESCRIPTION not in stated):
        raise RefvarError(
            f"The referent {key!r} needs a name{'' if SHORT_NAME in stated else ' or a description'}."
        )
    pronoun = None
    for wording in stated.pop(PRONOUN, []):
        if not (pronoun := read_pronoun(wording, words)):
            known = ", ".join(one.by_case[SUBJECT] for one in words.pronouns)
            raise RefvarError(
                f"The pronoun of {key!r} is {wording!r}. Give one of {known}, or all of {'/'.join(CASES)}."
            )
    animacy = next((plain(label).lower() for label in stated.pop("animacy", [])), animacy_of(pronoun))
    if animacy and animacy not in ANIMACIES:
        raise RefvarError(f"The animacy of {key!r} is {animacy!r}. Accepted: {', '.join(ANIMACIES)}.")
    return referent_with(stated, pronoun, animacy, words)


def referent_with(
    wordings: Mapping[str, list[Wording]], pronoun: Pronoun | None, animacy: str | None, words: Words
) -> Referent:
    """A they is plural if it is the so-and-sos. Any other may be one person."""
    first = plain(next(iter(wordings.get(NAME) or wordings.get(DESCRIPTION) or [""])))
    looks_plural = first.endswith("s") and (
        animacy == OTHER or words.is_determiner(first.split()[0].lower()) or first.islower()
    )
    return Referent(wordings, pronoun, animacy, bool(pronoun and pronoun.kind == PLURAL and looks_plural))


def telling_words(wording: Wording, words: Words) -> tuple[str, ...]:
    """What a reader has to go by. Letter case, punctuation and the determiner do not tell two referents apart."""
    found = re.findall(r"[^\W_]+", plain(wording).casefold()) or [plain(wording)]
    return tuple(
        found[1:] if found[1:] and (words.is_determiner(found[0]) or found[0] in words.title) else found
    )


def telling_words_in_gap(text: str, words: Words) -> tuple[str, ...]:
    """Of what was written in a gap, which may have a possessive ending."""
    return telling_words(text.removesuffix("'s").removesuffix("\u2019s"), words)


def _past_any_possessor(wording: Wording, words: Words) -> set[str]:
    """Nobody takes "the patient" for "the patient's daughter"."""
    return set(telling_words(re.split(r"['\u2019]s ", plain(wording))[-1], words))


def referents_of(template: Template, given: Any, words: Words) -> dict[str, Referent]:
    """The template's referents, each without the short names and descriptions that would fit another."""
    if not isinstance(given, Mapping):
        raise RefvarError(f"Give the referents as a dict by their keys, not a {type(given).__name__}.")
    for gap in template.gaps:
        if gap.referent not in given:
            raise RefvarError(
                f"{gap.place}: unknown referent. Known: {', '.join(map(str, list(given)[:20]))}."
            )
    referents = {key: read_referent(key, given[key], words) for key in template.referents}
    introduced: dict[tuple[str, ...], str] = {}
    for key, referent in referents.items():
        if (other := introduced.setdefault(telling_words(referent.introduction, words), key)) != key:
            raise RefvarError(
                f"{other!r} is {plain(referents[other].introduction)!r} and {key!r} is "
                f"{plain(referent.introduction)!r}. In a later mention a reader cannot tell them apart, "
                "so add a word to each, such as first and second."
            )
    called = [
        (key, set(telling_words(wording, words)), _past_any_possessor(wording, words))
        for key, referent in referents.items()
        for wordings in referent.wordings.values()
        for wording in wordings
    ]

    def own(key: str, wording: Wording) -> bool:
        telling, head = set(telling_words(wording, words)), _past_any_possessor(wording, words)
        is_shared = any(telling <= whole and head & theirs for other, whole, theirs in called if other != key)
        return wording is referents[key].introduction or not is_shared

    return {
        key: replace(
            referent,
            wordings={
                choice: kept
                for choice, wordings in referent.wordings.items()
                if (kept := [wording for wording in wordings if own(key, wording)])
            },
        )
        for key, referent in referents.items()
    }


def in_role(wording: Wording, role: str | None, referent: Referent, words: Words) -> str | None:
    """None if there is a wording for each role, but not for this one."""
    if not isinstance(wording, str):
        return wording.get(role or "")
    if role != POSSESSIVE or not wording or re.search(r"['\u2019]s$|s['\u2019]$", wording):
        return wording
    # A person's name is no plural, and nor are Paris, Texas or the bus.
    is_plural = (
        re.search("s$" if referent.kind == PLURAL else "[^siua]s$", wording) and referent.kind != PERSON
    )
    return wording + "".join((words.plural_possessive_ending if is_plural else words.possessive_ending)[:1])
