"""Splits a template into sentences and words, past any Markdown or HTML, and says where a capital goes."""

import re
from bisect import bisect_right
from dataclasses import dataclass

from refvar.realise.template import Template
from refvar.realise.words import Words

GAP_MARK = "\ufffc"
# A tag, a link's target, a citation, a tick box, a link's brackets, or the mark of a block quotation.
_MARKUP = r"</?[a-zA-Z][^<>\ufffc]{0,200}>|\]\([^()\s\ufffc]*\)|\[[\d, x]{1,20}\]|[\[\]]|(?m:^[ >]*>)"
_TOKEN = re.compile(rf"(?P<markup>{_MARKUP})|[^\W_]+(?:['\u2019-][^\W_]+)*|[^\s*_]")
_BULLET = r"[ \t]*(?:[-*+\u2013\u2014]|#+|\(?(?:\d{1,3}|[a-z])[.)])[ \t]+"
_STOP = re.compile(r"""[.!?\u2026]["'\u201d\u2019)\]*_]*(?:</\w+>|\s?\[[\d, ]+\])*(?:\s+|(?=<br))""")
_BLOCK = re.compile(
    rf"\A|\n\s*\n|(?m:^{_BULLET})|[\u2022\u25e6\u25aa\u2023|]|:[ \t\r]*\n|[-=]{{3}}\r?\n"
    r"|(?i:<(?:p|li|h\d|td|div)\b[^<>\ufffc]{0,200}>)"
)
# A heading or an item ends with its line, unless the next is indented to go on with it.
_ONE_LINE = re.compile(rf"(?m)^{_BULLET}.*\n(?=\S)")
_QUOTATION = re.compile(r"""(?:[,:]|(\w+))\s+["'\u201c\u2018\u00ab]+\Z""")
_QUOTATION_GOES_ON = re.compile(r""",["'\u201d\u2019][^"\u201c\u201d.!?]*,\s+["'\u201c\u2018]\Z""")
_CHARACTERS_BEFORE = 80


@dataclass(frozen=True, slots=True)
class Token:
    # In lower case.
    word: str
    is_capitalised: bool
    sentence: int
    # The number of the gap that it is.
    gap: int | None


_EDGE = Token("", False, -1, None)


class Sentences:
    """Methods take a gap's number."""

    def __init__(self, template: Template, words: Words) -> None:
        self._words = words
        self._text = GAP_MARK.join(piece.replace(GAP_MARK, " ") for piece in template.pieces)
        self._starts = sorted(self._sentence_starts())
        self.tokens: list[Token] = []
        # For each gap, its place among the tokens and in the text.
        self.places: list[int] = []
        self._offsets: list[int] = []
        for found in _TOKEN.finditer(self._text):
            if found["markup"]:
                continue
            gap = len(self.places) if found[0] == GAP_MARK else None
            if gap is not None:
                self.places.append(len(self.tokens))
                self._offsets.append(found.start())
            sentence = bisect_right(self._starts, found.start()) - 1
            self.tokens.append(
                Token(found[0].lower().replace("\u2019", "'"), found[0][0].isupper(), sentence, gap)
            )

    def _ends_sentence(self, stop: re.Match[str]) -> bool:
        words, following = self._words, self._text[stop.end() : stop.end() + 30]
        before = self._text[max(0, stop.start() - _CHARACTERS_BEFORE) : stop.start()]
        last = re.split(r"[^\w.]", before)[-1]
        if following[:1].islower():
            return False
        if stop[0].rstrip() != ".":
            speaker = re.match(rf"{GAP_MARK} +(\w+)", following)
            return stop[0][0] == "." or not (speaker and speaker[1] in words.verb_of_quoting)
        if last.lower() in words.abbreviation:
            return False
        if len(last.rpartition(".")[2]) != 1 or not (last[-1].isupper() or "." in last):
            return True
        # An initial begins a name. Before a gap it ends a sentence, unless that has only begun: "In the U.S."
        opening = re.split(r"[.!?]\s+|\n", before)[-1]
        has_only_begun = words.is_preposition(opening.partition(" ")[0].lower()) and not {
            ",",
            GAP_MARK,
        } & set(opening)
        return following[:1] == GAP_MARK and not has_only_begun

    def _sentence_starts(self) -> set[int]:
        text = self._text
        starts = {found.end() for pattern in (_BLOCK, _ONE_LINE) for found in pattern.finditer(text)}
        starts |= {stop.end() for stop in _STOP.finditer(text) if self._ends_sentence(stop)}
        # Several marks in a row, such as a stop, a blank line and a bullet, start one sentence.
        ordered = sorted(starts)
        return {
            start
            for start, end in zip(ordered, [*ordered[1:], None], strict=True)
            if start == 0 or re.search(rf"[^\W\d_]{{2}}|{GAP_MARK}", re.sub(_MARKUP, "", text[start:end]))
        }

    def sentence(self, gap: int) -> int:
        return self.tokens[self.places[gap]].sentence

    def beside(self, gap: int, steps: int) -> Token:
        """The token so many steps after the gap, or an empty one if the sentence has none."""
        place = self.places[gap] + steps
        is_inside = 0 <= place < len(self.tokens) and self.tokens[place].sentence == self.sentence(gap)
        return self.tokens[place] if is_inside else _EDGE

    def takes_capital(self, gap: int) -> bool:
        offset = self._offsets[gap]
        opening = self._text[self._starts[self.sentence(gap)] : offset]
        if not re.search(rf"[^\W_]|{GAP_MARK}", re.sub(rf"{_MARKUP}|\A{_BULLET}", "", opening)):
            return True
        before = self._text[max(0, offset - _CHARACTERS_BEFORE) : offset]
        quotation = _QUOTATION.search(before)
        if not quotation or _QUOTATION_GOES_ON.search(before):
            return False
        return not quotation[1] or quotation[1].lower() in self._words.verb_of_quoting
