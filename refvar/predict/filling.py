"""Writes the chosen forms into the gaps of a text. The grammar is English."""

import logging
import re
from collections.abc import Collection, Mapping, Sequence

from refvar.errors import RefvarError
from refvar.labels.words import CASES, PERSONAL_PRONOUNS
from refvar.predict.gapped_text import GappedText

log = logging.getLogger("refvar")

# For each form, its wording, or one for each role.
Wordings = Mapping[str, str | Mapping[str, str]]
_ENDS_A_SENTENCE = re.compile(r"""(?:\A|\n\s*\n|[.!?]["'”\u2019)]*\s)[\s"'“\u2018(]*\Z|[,:]\s+["“]\Z""")
_ENDS_IN_ABBREVIATION = re.compile(r"\b(?:Mrs?|Ms|Dr|Prof|St|vs|e\.g|i\.e)\.\s+\Z")
_ENDS_IN_SPEECH = re.compile(r"""[!?]["'”\u2019] +\Z""")
_REPORTS_SPEECH = re.compile(r" +(?:ask|sa[iy]|cri|shout|repl|exclaim|whisper|wonder|call|add|demand)")
_CHARACTERS_BEFORE = 40


def check_wordings(
    wordings: Wordings, text: GappedText, forms: Sequence[str], possible: Collection[str]
) -> None:
    """Before any draw, so that a fault does not depend on the seed."""
    if not isinstance(wordings, Mapping) or not set(possible) <= set(wordings) <= set(forms):
        advice = " If the subject has no name, give has_name=False." if "name" in possible else ""
        raise RefvarError(
            f"wordings must be a dict with the words for each of {', '.join(possible)}.{advice}"
        )
    for form in possible:
        for role in set(text.roles):
            _worded(wordings[form], form, role)
    if set(text.roles) - set(CASES) and any(isinstance(wording, str) for wording in wordings.values()):
        log.warning(
            "A gap that is no subject, object or possessive gets its wording as given, perhaps in the wrong case."
        )


def _worded(wording: str | Mapping[str, str], form: str, role: str | None) -> str:
    if not isinstance(wording, str):
        if not isinstance(wording, Mapping) or role is None or not isinstance(wording.get(role), str):
            raise RefvarError(
                f"The wordings for {form} have none for a gap whose role is {role or 'not given'}."
            )
        return wording[role]
    if wording.lower() in PERSONAL_PRONOUNS:
        return PERSONAL_PRONOUNS[wording.lower()].get(role or "", wording)
    if form == "pronoun" and role in ("object", "possessive"):
        raise RefvarError(
            f"Cannot tell the {role} of {wording!r}. Give he, she, it or they, or a dict with a wording for each role."
        )
    if role != "possessive" or not wording:
        return wording
    # A name that ends in s is seldom a plural, and a description mostly is.
    return wording + ("'" if form != "name" and re.search(r"[^siu]s$", wording) else "'s")


def filled(text: GappedText, forms: Sequence[str], wordings: Wordings) -> str:
    written = text.pieces[0]
    for form, role, piece in zip(forms, text.roles, text.pieces[1:], strict=True):
        words, before = _worded(wordings[form], form, role), written[-_CHARACTERS_BEFORE:]
        goes_on = _ENDS_IN_ABBREVIATION.search(before) or (
            _ENDS_IN_SPEECH.search(before) and _REPORTS_SPEECH.match(piece)
        )
        whole = words + piece if words else piece.removeprefix(" ")
        # A word such as iPhone keeps its own capitals.
        if _ENDS_A_SENTENCE.search(before) and not goes_on and whole.partition(" ")[0].islower():
            whole = whole[0].upper() + whole[1:]
        written += whole
    return written
