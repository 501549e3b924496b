"""Which gaps are bound by their clause's subject. There is no parser."""

from collections.abc import Iterator
from functools import cached_property

from refvar.realise.neighbours import LONGEST_CLAUSE, Neighbours
from refvar.realise.referents import HUMAN
from refvar.realise.sentences import Token
from refvar.realise.template import DESCRIPTION, PRONOUN
from refvar.realise.words import OBJECT, POSSESSIVE, REFLEXIVE, SUBJECT

_CLOSER_OF = {",": ",", "(": ")", "\u2014": "\u2014", "\u2013": "\u2013"}


class Clauses(Neighbours):
    def _starts_phrase(self, token: Token) -> bool:
        return token.gap is not None or token.is_capitalised or self._words.is_determiner(token.word)

    def _is_subject(self, gap: int) -> bool:
        """An object is one too in "asked Ada to introduce herself" and "saw Ada wash herself"."""
        if self._gaps[gap].role != OBJECT:
            return self._gaps[gap].role == SUBJECT
        has_infinitive, is_before_gap = self._word(gap, 1) in self._words.infinitive, self._beside(gap, 2).gap
        verb = self._beside(gap, 2 if has_infinitive else 1)
        # Not in "visited Ada to thank her".
        follows_asking = self._word(gap, -1).startswith(self._words.stem_of_asking)
        is_asked = follows_asking and (has_infinitive or is_before_gap is not None)
        return is_asked and self._is_content(verb) and not verb.is_capitalised

    def _opens_clause(self, subject: int, steps: int) -> bool:
        words, (token, following, third) = self._words, (self._beside(subject, steps + n) for n in range(3))
        if token.gap is not None:
            return self._is_subject(token.gap) and self._gaps[token.gap].role == SUBJECT
        if token.word in words.subject_word:
            return True
        if token.word in (";", ":", *words.clause_opener):
            # "How to defend" and "while washing" have no subject of their own.
            return not (
                following.word in words.infinitive or following.word.endswith(words.active_participle_ending)
            )
        # An object gap cannot be the subject of a new clause.
        if following.gap is not None and self._role(following) != POSSESSIVE:
            return False
        if token.word in words.verb_of_saying:
            # No clause follows in "thinks highly of" or "denies wanting to".
            word = third.word if words.is_adverb(following.word) else following.word
            leads_on = third.word in words.infinitive or third.gap is not None
            is_gerund = word.endswith(words.active_participle_ending) and leads_on
            return not (words.is_preposition(word) or word in (",", *words.coordinator) or is_gerund)
        if token.word == "," and self._word(subject, -1) in (
            *words.clause_opener,
            *words.clause_or_preposition,
        ):
            return True
        if token.word == "," and following.word in words.participle_of_result:
            return True
        # As in "Paris and Rome by" or "London, England,".
        is_listed = following.is_capitalised and (third.word == "," or words.is_preposition(third.word))
        is_link = token.word in (",", *words.coordinator, *words.clause_or_preposition)
        return is_link and self._starts_phrase(following) and not is_listed

    def _in_clause_of(self, subject: int) -> Iterator[tuple[int, list[Token]]]:
        """The later gaps of a subject's clause, each with the tokens since the subject or an aside."""
        closer = _CLOSER_OF.get(self._word(subject, 1))
        ends = (steps for steps in range(2, LONGEST_CLAUSE) if self._word(subject, steps) == closer)
        aside_end = next(ends, 0) if closer else 0
        passed, steps = list[Token](), 1
        while steps < LONGEST_CLAUSE and (token := self._beside(subject, steps)).word:
            if not self._opens_clause(subject, steps):
                if token.gap is not None:
                    yield token.gap, passed
                    if self._is_subject(token.gap):
                        return
                passed = [*passed, token]
            elif steps < aside_end:
                # As in "Ada, who was tired, blamed herself".
                passed, steps = [], aside_end
            else:
                # A possessor that starts the next phrase is bound still: "Ada and her mother".
                following = self._beside(subject, steps + 1)
                if token.gap is None and following.gap is not None and self._role(following) == POSSESSIVE:
                    yield following.gap, passed
                return
            steps += 1

    def _is_reflexive_after(self, passed: list[Token]) -> bool:
        """Whether nothing in these tokens is likely to be another verb's subject. In doubt, it is not."""
        words = self._words
        joins = [
            place
            for place, one in enumerate(passed[:-1])
            if one.word in (",", *_CLOSER_OF.values(), *words.coordinator)
        ]
        phrase = [one for one in passed[joins[-1] + 1 if joins else 0 :] if not words.is_adverb(one.word)]
        if not phrase or phrase[-1].word in words.coordinator:
            return True
        verb = next((place for place, one in enumerate(phrase) if self._is_content(one)), len(phrase))
        verb = (
            next((place for place, one in enumerate(phrase[:verb]) if self._starts_phrase(one)), verb + 1) - 1
        )
        rest, last = phrase[verb + 1 :], phrase[-1].word
        # After a coordinator the first word may be a subject: "and doctors treated her".
        has_second_verb = any(
            one.word in words.auxiliary or (one.word.endswith(words.past_ending) and (place or joins))
            for place, one in enumerate(rest)
        )
        if has_second_verb and not (rest and rest[0].word in words.infinitive):
            return False
        has_object = bool(rest) and (self._starts_phrase(rest[0]) or self._is_content(rest[0]))
        if words.is_preposition(last):
            has_noun = any(map(self._starts_phrase, rest))
            is_place = any(one.word in words.preposition_of_place for one in rest[-2:])
            has_infinitive = has_object and any(one.word in words.infinitive for one in rest[:-1])
            # "Kept the news to herself", but "read the letters sent to her".
            has_gap = any(one.gap is not None for one in rest)
            is_recipient = last in words.infinitive and sum(map(self._is_content, rest)) == 1 and not has_gap
            is_topic = last in words.preposition_of_topic and not (is_place or has_infinitive)
            return not has_noun or is_recipient or is_topic
        # The gap follows a verb. It is the first, or one that the first leads to: "went home to teach herself".
        if not rest or (len(rest) == 1 and last.endswith(words.active_participle_ending)):
            return True
        is_led_to = (
            len(rest) > 1 and words.is_function_word(rest[-2].word) and not words.is_determiner(rest[-2].word)
        )
        has_person = any(one.gap is not None and self._referents[one.gap].animacy == HUMAN for one in rest)
        # An object could be the second verb's subject, but not in "has no thought of harming herself".
        is_own_act = phrase[verb].word in words.auxiliary and last.endswith(words.active_participle_ending)
        is_taken_over = has_object and self._starts_phrase(rest[0]) and not is_own_act
        return is_led_to and not has_person and not is_taken_over

    @cached_property
    def fronted(self) -> dict[int, int]:
        """The subject of each object that comes before it, as in "To calm herself, Ada counted"."""
        found, words = {}, self._words
        for gap in range(len(self._gaps) - 1):
            verb, lead = self._word(gap, -1), self._word(gap, -2)
            is_gerund = verb.endswith(words.active_participle_ending) and (
                not lead or words.is_function_word(lead)
            )
            opens_sentence = (is_gerund or lead in words.infinitive) and not self._word(gap, -3)
            roles = (self._gaps[gap].role, self._gaps[gap + 1].role)
            if opens_sentence and roles == (OBJECT, SUBJECT) and self._word(gap + 1, -1) == ",":
                found[gap] = gap + 1
        return found

    @cached_property
    def _clause_mates(self) -> list[tuple[int, int, list[Token]]]:
        """Each subject with each later gap of its clause, and the tokens between."""
        return [
            (subject, gap, passed)
            for subject in range(len(self._gaps))
            # The second of "Tom and Ada" is only a part of the subject.
            if self._is_subject(subject) and not self.follows_a_conjunct(subject)
            for gap, passed in self._in_clause_of(subject)
        ]

    @cached_property
    def subjects(self) -> dict[int, int]:
        """For an object, the gap that a reflexive there would refer to."""
        return self.fronted | {
            gap: subject
            for subject, gap, passed in self._clause_mates
            if self._gaps[gap].role == OBJECT and self._is_reflexive_after(passed)
        }

    def bound(self) -> dict[int, str]:
        """The gaps whose referent is their clause's subject, and what that makes them."""
        gaps, words = self._gaps, self._words
        bound = {
            gap: REFLEXIVE
            for gap, subject in self.subjects.items()
            if gaps[gap].referent == gaps[subject].referent
        }
        for subject, gap, _ in self._clause_mates:
            role = gaps[gap].role if gaps[gap].referent == gaps[subject].referent else None
            if role == POSSESSIVE and self.fits_a_pronoun(gap):
                bound[gap] = PRONOUN
            elif role == OBJECT and self.is_predicate(gap):
                bound[gap] = DESCRIPTION
        # "Thanked Mary for her help" and "met Mary and her son" are about Mary.
        for gap in range(1, len(gaps)):
            link, next_words = self._word(gap, -1), [self._word(gap, steps) for steps in (2, 3)]
            starts_clause = any(
                word in words.auxiliary or word.endswith(words.past_ending) for word in next_words
            )
            is_linked = link in words.preposition_of_reason or (
                link in words.coordinator[:1] and not starts_clause
            )
            roles = (self._role(self._beside(gap, -2)), gaps[gap].role)
            if is_linked and roles == (OBJECT, POSSESSIVE) and gaps[gap - 1].referent == gaps[gap].referent:
                bound.setdefault(gap, PRONOUN)
        return bound
