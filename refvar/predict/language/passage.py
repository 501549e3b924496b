"""A gapped text as a language model is given it, and the classes of English tokens that may begin a reference."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from refvar.labels import words as english
from refvar.maths.divergence import Floats

# Corpora keep their tokens apart, and a language model has seldom seen text like that.
_SPACING = (
    (re.compile(r" (?=[.,;:?!%)]|(?:n't|'(?:s|m|d|re|ve|ll))\b)|(?<=[($]) "), ""),
    (re.compile(r"(?<=\w) - (?=\w)"), "-"),
    (re.compile(r"`` ?| ?''"), '"'),
)

CLASSES = ("pronoun", "name", "determiner")
MEASURES = (*CLASSES, "entropy")
_THIRD_PERSON = [forms for forms in english.PARADIGMS if not forms.isdisjoint(("he", "she", "it", "they"))]
_DETERMINERS = english.DETERMINERS - english.POSSESSIVES


@dataclass(frozen=True)
class Passage:
    # The text before each gap, and then after the last.
    pieces: tuple[str, ...]
    subject: str = ""
    pronouns: str = ""


def respaced(piece: str) -> str:
    for pattern, replacement in _SPACING:
        piece = pattern.sub(replacement, piece)
    return piece


class WordClasses:
    def __init__(self, tokens: Sequence[str]) -> None:
        self._words = np.array([token.strip().lower() for token in tokens], object)
        is_function_word = self._among(english.FUNCTION_WORDS)
        self._is_capitalised = np.array([token.strip()[:1].isupper() for token in tokens]) & ~is_function_word
        self._is_determiner = self._among(_DETERMINERS)

    def _among(self, words: frozenset[str] | set[str]) -> np.ndarray:
        return np.fromiter((word in words for word in self._words), bool, len(self._words))

    def measures(self, probabilities: Floats, passage: Passage, name_tokens: Sequence[int]) -> Floats:
        """A row a gap, and a column for each of MEASURES."""
        listed = {word.key for word in english.words_of(passage.pronouns)}
        paradigms = [forms for forms in _THIRD_PERSON if forms & listed] or _THIRD_PERSON
        is_name = self._is_capitalised | self._among(english.TITLES)
        is_name[list(name_tokens)] = True
        classes = np.column_stack([self._among(set().union(*paradigms)), is_name, self._is_determiner])
        entropy = -(probabilities * np.log(np.maximum(probabilities, 1e-30))).sum(axis=1)
        return np.column_stack(
            [probabilities[:, : len(classes)] @ classes[: probabilities.shape[1]], entropy]
        )
