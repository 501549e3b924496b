"""Draws the gaps of a template in order, and writes the text."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from refvar.errors import RefvarError
from refvar.maths.divergence import Floats
from refvar.realise.context import Context
from refvar.realise.effects import QUESTIONS
from refvar.realise.referents import in_role
from refvar.realise.rules import FIRST, Options
from refvar.realise.template import DESCRIPTION, DRAWN, FORM_OF, NAME, PRONOUN, SHORT_NAME, Template
from refvar.realise.words import OBJECT, PLURAL, REFLEXIVE, Words


class Drawn(NamedTuple):
    """A row of `Realisation.gaps`."""

    referent: str
    role: str | None
    form: str
    text: str
    choice: str
    why: str
    p_name: float
    p_description: float
    p_pronoun: float


@dataclass(frozen=True)
class Realisation:
    """One version of a template: its `text`, and `gaps` with a row for each gap."""

    text: str
    drawn: tuple[Drawn, ...]

    @cached_property
    def gaps(self) -> pd.DataFrame:
        return pd.DataFrame(self.drawn, pd.RangeIndex(len(self.drawn), name="gap"))

    def __repr__(self) -> str:
        return f"Realisation({self.text!r})"


def _as_description(text: str, is_first: bool, is_plural: bool, words: Words) -> str:
    """Only a first mention is indefinite, and an article has no capital of its own."""
    first, _, rest = text.partition(" ")
    first = first.lower()
    is_counted = words.is_number(first) and (is_plural or first in words.number[:1])
    if not (rest and (words.is_determiner(first) or is_counted)):
        return text
    is_indefinite = is_counted or first in words.indefinite_article
    is_part = words.is_preposition(rest.partition(" ")[0])
    if is_first or is_part or not (is_indefinite and words.definite_article):
        return f"{first} {rest}"
    # Three men become the three men, but one man becomes the man.
    return " ".join([words.definite_article[0], *([first] if is_counted and is_plural else []), rest])


def _without_article(text: str, words: Words) -> str:
    first, _, rest = text.partition(" ")
    return rest if rest and words.is_article(first.lower()) else text


class Plan:
    """All that is settled before the first draw, so that a fault does not depend on the seed."""

    def __init__(self, template: Template, context: Context, options: list[Options], chances: Floats) -> None:
        self.template, self.context, self.options = template, context, options
        self._chances = chances.tolist()
        self._capitals = list(map(context.text.takes_capital, range(len(template.gaps))))
        self._texts = [
            {choice: self._texts_of(number, choice) for choice in own.choices}
            for number, own in enumerate(self.options)
        ]

    def _texts_of(self, number: int, choice: str) -> list[str]:
        context = self.context
        gap, referent, words = context.gaps[number], context.referents[number], context.words
        if FORM_OF[choice] == PRONOUN:
            cases = referent.pronoun.by_case if referent.pronoun else {}
            word = cases.get(REFLEXIVE, cases.get(OBJECT)) if choice == REFLEXIVE else context.pronoun(number)
            texts = [" ".join([word, *words.own[:1]]) if word and self.options[number].adds_own else word]
        else:
            is_first = context.antecedents[number] is None or self.options[number].why == FIRST
            wordings = referent.wordings.get(choice, [])[: 1 if is_first else None]
            texts = [in_role(wording, gap.role, referent, words) for wording in wordings]
            if choice == DESCRIPTION:
                texts = [
                    text and _as_description(text, is_first, referent.kind == PLURAL, words) for text in texts
                ]
            if words.is_article(context.text.beside(number, -1).word):
                texts = [text and _without_article(text, words) for text in texts]
        if not texts or None in texts:
            lack = (
                f"none for the role {gap.role}"
                if texts and choice in referent.wordings
                else "none of its own"
            )
            why = self.options[number].why
            raise RefvarError(
                f"{gap.place} takes a {choice} ({why}), and its referent has {lack}. "
                "Give it one, or fix the gap's form."
            )
        return [text for text in texts if text is not None]

    def _shares(self, number: int, choices: Collection[str], history: list[str]) -> dict[str, float]:
        """Each question is asked only if both answers are open."""
        last_lexical = next((choice for choice in reversed(history) if choice != PRONOUN), PRONOUN)
        shares, rest, remaining = {}, 1.0, list(choices)
        for chances, choice in zip(self._chances, QUESTIONS, strict=True):
            if choice in remaining and len(remaining) > 1:
                shares[choice] = (
                    rest * chances[number][DRAWN.index(history[-1] if choice == PRONOUN else last_lexical)]
                )
                rest -= shares[choice]
                remaining.remove(choice)
        return shares | {remaining[0]: rest}

    def draw(self, random: np.random.Generator) -> list[Drawn]:
        histories: dict[str, list[str]] = defaultdict(list)
        drawn, wordings = [], dict[tuple[str, int], float]()
        for number, (gap, options) in enumerate(zip(self.template.gaps, self.options, strict=True)):
            history, choices = histories[gap.referent], options.choices
            if NAME in choices and NAME not in history:
                choices = tuple(choice for choice in choices if choice != SHORT_NAME)
            shares = self._shares(number, choices, history)
            point, which = random.random(2)
            # Another wording in the same sentence would read as another referent.
            which = wordings.setdefault((gap.referent, self.context.sentences[number]), which)
            choice = list(shares)[
                min(len(shares) - 1, int(np.searchsorted(np.cumsum(list(shares.values())), point)))
            ]
            history.append(PRONOUN if choice == REFLEXIVE else choice)
            texts = self._texts[number][choice]
            by_form = (
                sum(share for one, share in shares.items() if FORM_OF[one] == form)
                for form in (NAME, DESCRIPTION, PRONOUN)
            )
            drawn.append(
                Drawn(
                    gap.referent,
                    gap.role,
                    FORM_OF[choice],
                    texts[int(which * len(texts))],
                    choice,
                    options.why,
                    *map(float, by_form),
                )
            )
        return drawn

    def written(self, drawn: list[Drawn]) -> Realisation:
        parts, final = [self.template.pieces[0]], []
        for one, piece, takes_capital in zip(drawn, self.template.pieces[1:], self._capitals, strict=True):
            # The stop of "Acme Inc." also ends its sentence.
            piece = piece[1:] if one.text.endswith(".") and piece[:1] == "." and piece[:2] != ".." else piece
            whole = one.text + piece if one.text else piece.removeprefix(" ")
            # A word such as iPhone keeps its own capitals.
            if takes_capital and re.split(r"[\s'\u2019-]", one.text or whole)[0].islower():
                whole = whole[0].upper() + whole[1:]
            parts.append(whole)
            final.append(one._replace(text=whole[: len(whole) - len(piece)] if one.text else ""))
        return Realisation("".join(parts), tuple(final))
