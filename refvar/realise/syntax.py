"""Finds a template's sentences and clauses from its punctuation and function words. There is no parser."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from refvar.realise.template import Gap, Template
from refvar.realise.words import POSSESSIVE, SUBJECT, Words

GAP_MARK = "\ufffc"
_TAG = r"</?[a-zA-Z][^<>\ufffc]{0,200}>"
_TOKEN = re.compile(rf"{_TAG}|[^\W_]+(?:['\u2019-][^\W_]+)*|[^\s*_]")
_BULLET = r"[ \t]*(?:[-*+>\u2013\u2014]|#+|\(?(?:\d{1,3}|[a-z])[.)])[ \t]+"
_STOP = re.compile(r"""[.!?\u2026]["'\u201d\u2019)\]*_]*(?:</\w+>)*\s+""")
_BLOCK = re.compile(
    rf"\A|\n\s*\n|(?m:^{_BULLET})|[\u2022\u25e6\u25aa\u2023]|:[ \t\r]*\n"
    r"|(?i:<(?:p|li|h\d|td|div)\b[^<>\ufffc]{0,200}>)"
)
# A heading or an item ends with its line, unless the next is indented to go on with it.
_ONE_LINE = re.compile(rf"(?m)^{_BULLET}.*\n(?=\S)")
_QUOTATION = re.compile(r"""(?:[,:]|(\w+))\s+["'\u201c\u2018\u00ab]+\Z""")
_QUOTATION_GOES_ON = re.compile(r""",["'\u201d\u2019][^"\u201c\u201d.!?]*,\s+["'\u201c\u2018]\Z""")
_CHARACTERS_BEFORE = 80
_CLOSER_OF = {",": ",", "(": ")", "\u2014": "\u2014", "\u2013": "\u2013"}


@dataclass(frozen=True, slots=True)
class Token:
    # In lower case.
    word: str
    is_capitalised: bool
    sentence: int
    # The number of the gap that it is.
    gap: int | None


_EDGE = Token("", False, -1, None)


class Syntax:
    """Methods take a gap's number."""

    def __init__(self, template: Template, words: Words) -> None:
        self._gaps, self._words = template.gaps, words
        self._text = GAP_MARK.join(piece.replace(GAP_MARK, " ") for piece in template.pieces)
        self._starts = sorted(self._sentence_starts())
        self.tokens: list[Token] = []
        # For each gap, its place among the tokens and in the text.
        self.places: list[int] = []
        self._offsets: list[int] = []
        for found in _TOKEN.finditer(self._text):
            if found[0].startswith("<") and len(found[0]) > 1:
                continue
            gap = len(self.places) if found[0] == GAP_MARK else None
            if gap is not None:
                self.places.append(len(self.tokens))
                self._offsets.append(found.start())
            sentence = bisect_right(self._starts, found.start()) - 1
            self.tokens.append(Token(found[0].lower(), found[0][0].isupper(), sentence, gap))

    def _sentence_starts(self) -> set[int]:
        text, words = self._text, self._words
        starts = {found.end() for pattern in (_BLOCK, _ONE_LINE) for found in pattern.finditer(text)}
        for stop in _STOP.finditer(text):
            last = re.split(r"[^\w.]", text[max(0, stop.start() - 20) : stop.start()])[-1]
            following = text[stop.end() : stop.end() + 30]
            # Before a gap, an initial more often ends a sentence, as in "the U.S.", than begins a name.
            is_initial = (
                len(last.rpartition(".")[2]) == 1 and last[-1].isupper() and following[:1] != GAP_MARK
            )
            is_abbreviation = stop[0].rstrip() == "." and (last.lower() in words.abbreviation or is_initial)
            speaker = re.match(rf"{GAP_MARK} +(\w+)", following)
            names_speaker = (
                re.match(r"""[!?]["'\u201d\u2019]""", stop[0])
                and speaker
                and speaker[1] in words.verb_of_quoting
            )
            if not (is_abbreviation or names_speaker or following[:1].islower()):
                starts.add(stop.end())
        # Several marks in a row, such as a stop, a blank line and a bullet, start one sentence.
        ordered = sorted(starts)
        return {
            start
            for start, end in zip(ordered, [*ordered[1:], None], strict=True)
            if start == 0 or re.search(rf"[^\W\d_]{{2}}|{GAP_MARK}", re.sub(_TAG, "", text[start:end]))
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
        if not re.search(rf"[^\W_]|{GAP_MARK}", re.sub(rf"{_TAG}|\A{_BULLET}", "", opening)):
            return True
        before = self._text[max(0, offset - _CHARACTERS_BEFORE) : offset]
        quotation = _QUOTATION.search(before)
        if not quotation or _QUOTATION_GOES_ON.search(before):
            return False
        return not quotation[1] or quotation[1].lower() in self._words.verb_of_quoting

    def is_predicate(self, gap: int) -> bool:
        """As after "became", "served as" or "was elected"."""
        words, (before, earlier) = self._words, (self.beside(gap, -steps).word for steps in (1, 2))
        is_passive = before.isalpha() and not (
            words.is_preposition(before) or before.endswith(words.active_participle_ending)
        )
        return before in words.copula or (earlier in words.copula and is_passive)

    def _starts_phrase(self, token: Token) -> bool:
        return token.gap is not None or token.is_capitalised or self._words.is_determiner(token.word)

    def _role(self, token: Token) -> str | None:
        return None if token.gap is None else self._gaps[token.gap].role

    def _opens_clause(self, token: Token, following: Token) -> bool:
        words = self._words
        if self._role(token) == SUBJECT or token.word in (";", ":", *words.clause_opener):
            return True
        if token.word in words.verb_of_saying:
            is_linked = words.is_preposition(following.word) or following.word in (",", *words.coordinator)
            return not is_linked and (following.gap is None or self._role(following) == POSSESSIVE)
        # An object gap cannot be the subject of a new clause.
        may_be_subject = self._starts_phrase(following) and (
            following.gap is None or self._role(following) == POSSESSIVE
        )
        return may_be_subject and token.word in (",", *words.coordinator, *words.clause_or_preposition)

    def clause_after(self, subject: int) -> Iterator[tuple[int, Sequence[Token]]]:
        """The later gaps of a subject's clause, each with the clause's tokens before it."""
        rest: list[Token] = []
        while (token := self.beside(subject, len(rest) + 1)) is not _EDGE:
            rest.append(token)
        spelt = [token.word for token in rest]
        closer = _CLOSER_OF.get(spelt[0]) if rest else None
        aside_end = spelt.index(closer, 1) if closer in spelt[1:] else -1
        passed: list[Token] = []
        resumes_at = 0
        for place, (token, following) in enumerate(zip(rest, [*rest[1:], _EDGE], strict=False)):
            if place < resumes_at:
                continue
            if not self._opens_clause(token, following):
                if token.gap is not None:
                    yield token.gap, tuple(passed)
                passed.append(token)
            elif place < aside_end:
                # As in "Ada, who was tired, blamed herself".
                passed, resumes_at = [], aside_end + 1
            else:
                # A possessor that starts the next phrase is bound still: "Ada and her mother".
                if self._role(following) == POSSESSIVE and following.gap is not None and token.gap is None:
                    yield following.gap, tuple(passed)
                return

    def is_reflexive_after(self, passed: Sequence[Token], people: Sequence[bool]) -> bool:
        """Whether an object after these tokens still has the clause's subject as its own. `people` is by gap."""
        words = self._words
        last = passed[-1].word if passed else ""
        joins = [place for place, token in enumerate(passed[:-1]) if token.word in words.coordinator]
        phrase = passed[joins[-1] + 1 :] if joins else passed
        if last in words.preposition_of_place and any(map(self._starts_phrase, phrase)):
            return False
        for place, token in enumerate(phrase):
            is_person = token.gap is not None and people[token.gap] and self._role(token) != POSSESSIVE
            is_caused = (
                place and phrase[place - 1].word in words.verb_of_causing and self._starts_phrase(token)
            )
            # It may be the subject of a verb in between: "asked Tom to write to her", but "told Tom about herself".
            if is_person or is_caused:
                has_infinitive = any(one.word in words.infinitive for one in phrase[place:-1])
                return not has_infinitive and (words.is_preposition(last) or last in words.coordinator)
        return True


def is_coordinated(syntax: Syntax, gaps: Sequence[Gap], subject: int, words: Words) -> bool:
    """As the second of "Tom and Ada", which is only a part of its clause's subject."""
    first = syntax.beside(subject, -2).gap
    is_joined = syntax.beside(subject, -1).word in words.coordinator
    return is_joined and first is not None and gaps[first].role == SUBJECT
