"""Splits running text into words, and words into sentences, by rules for English and scripts like its own."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from refvar.readers.corpus.document import ZERO, Words

_ABBREVIATION = r"(?:Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|Gen|Col|Capt|Rev|Co|Inc|Ltd|No|vs|ca?|approx|[A-Z])\."
_CLITIC = r"(?i:n['\u2019]t|['\u2019](?:s|m|d|re|ve|ll))\b"
# Combining marks are no \w, so a word is told by what it does not hold.
_LETTER = r"[^\s!-/:-@\[-`{-~\u00a1\u00ab\u00bb\u00bf\u2010-\u2027\u3001\u3002]"
_WORD = re.compile(
    rf"(?:[^\W\d]\.){{2,}}|{_ABBREVIATION}|\d+(?:[.,:]\d+)+|{_CLITIC}|(?:(?!{_CLITIC}){_LETTER})+|\.\.\.|--|\S"
)
_ENDS_SENTENCE = re.compile(r"[.!?\u2026\u3002\uff01\uff1f]+")
_CLOSERS = (")", "]", "\u201d", "\u2019", "\u00bb")
_STRAIGHT_QUOTES = ('"', "'")


class SplitText:
    """The words of a text whose mentions are given by character. No word runs over the edge of a mention.

    A mention of no characters is a zero. A sentence starts at each of `blocks`.
    """

    def __init__(self, text: str, mentions: Iterable[tuple[int, int]], blocks: Iterable[int] = ()) -> None:
        mentions, blocks = set(mentions), sorted({0, *blocks})
        edges = sorted({*blocks, len(text), *(edge for mention in mentions for edge in mention)})
        extents = [
            found.span() for start, end in pairwise(edges) for found in _WORD.finditer(text, start, end)
        ]
        self._extents = sorted([*extents, *(mention for mention in mentions if mention[0] == mention[1])])
        self._starts = [start for start, _ in self._extents]
        self._ends = [end for _, end in self._extents]
        firsts = sorted({bisect_left(self._starts, block) for block in blocks} - {len(self._extents)})
        self.words = Words(
            [text[start:end] for start, end in self._extents],
            [text[start - 1 : start].isspace() for start in self._starts],
            firsts,
        )

    def nodes(self, start: int, end: int) -> tuple[int, int]:
        """The first and last node of a mention."""
        first = bisect_left(self._starts, start)
        if start == end:
            return first, first
        first, last = first + (self.words.forms[first] == ZERO), bisect_right(self._ends, end) - 1
        return first, last - (self.words.forms[last] == ZERO)


def starts_by_punctuation(words: Words, inside_mentions: Sequence[bool]) -> Iterator[int]:
    """A sentence starts after a full stop or the like, and the quotes and brackets that close with it."""
    has_ended = False
    for node, form in enumerate(words.forms):
        closes = form in _CLOSERS or (form in _STRAIGHT_QUOTES and not words.spaces[node])
        if _ENDS_SENTENCE.fullmatch(form):
            has_ended = True
        elif form != ZERO and not closes:
            if has_ended and not (inside_mentions[node] or form[0].islower() or form in ",;:"):
                yield node
            has_ended = False
