"""Which gaps are bound by their clause's subject, and what the words beside a gap allow. There is no parser."""

from collections.abc import Iterator, Sequence

from refvar.realise.referents import HUMAN, Referent
from refvar.realise.sentences import Sentences, Token
from refvar.realise.template import DESCRIPTION, PRONOUN, Gap
from refvar.realise.words import OBJECT, PLURAL, POSSESSIVE, REFLEXIVE, SUBJECT, THING, Words

# In tokens.
LONGEST_CLAUSE = 80
_CLOSER_OF = {",": ",", "(": ")", "\u2014": "\u2014", "\u2013": "\u2013"}


class Clauses:
    """Methods take a gap's number. `referents` has one for each gap."""

    def __init__(
        self, sentences: Sentences, gaps: Sequence[Gap], referents: Sequence[Referent], words: Words
    ) -> None:
        self._beside, self._gaps, self._referents, self._words = sentences.beside, gaps, referents, words

    def _word(self, gap: int, steps: int) -> str:
        return self._beside(gap, steps).word

    def _role(self, token: Token) -> str | None:
        return None if token.gap is None else self._gaps[token.gap].role

    def _starts_phrase(self, token: Token) -> bool:
        return token.gap is not None or token.is_capitalised or self._words.is_determiner(token.word)

    def _is_content(self, token: Token) -> bool:
        return token.word[:1].isalpha() and not self._words.is_function_word(token.word)

    def _is_subject(self, gap: int) -> bool:
        """An object is one too in "asked Ada to introduce herself"."""
        if self._gaps[gap].role != OBJECT:
            return self._gaps[gap].role == SUBJECT
        verb = self._beside(gap, 2)
        is_asked = self._is_content(self._beside(gap, -1)) and self._word(gap, 1) in self._words.infinitive
        return is_asked and self._is_content(verb) and not verb.is_capitalised

    def _opens_clause(self, subject: int, steps: int) -> bool:
        words, (token, following, third) = self._words, (self._beside(subject, steps + n) for n in range(3))
        if token.gap is not None:
            return self._is_subject(token.gap) and self._gaps[token.gap].role == SUBJECT
        if token.word in (";", ":", *words.clause_opener):
            # "How to defend" and "while washing" have no subject of their own.
            return not (
                following.word in words.infinitive or following.word.endswith(words.active_participle_ending)
            )
        # An object gap cannot be the subject of a new clause.
        if following.gap is not None and self._role(following) != POSSESSIVE:
            return False
        if token.word in words.verb_of_saying:
            return not (words.is_preposition(following.word) or following.word in (",", *words.coordinator))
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
            return not has_noun or (last in words.preposition_of_topic and not (is_place or has_infinitive))
        # The gap follows a verb. It is the first, or one that the first leads to: "went home to teach herself".
        if not rest or (len(rest) == 1 and last.endswith(words.active_participle_ending)):
            return True
        is_led_to = (
            len(rest) > 1 and words.is_function_word(rest[-2].word) and not words.is_determiner(rest[-2].word)
        )
        has_person = any(one.gap is not None and self._referents[one.gap].animacy == HUMAN for one in rest)
        return is_led_to and not has_person and not (has_object and self._starts_phrase(rest[0]))

    def is_predicate(self, gap: int) -> bool:
        """As after "became", "served as" or "was elected"."""
        words, before = self._words, self._beside(gap, -1)
        is_passive = self._is_content(before) and not before.word.endswith(words.active_participle_ending)
        return before.word in words.copula or (self._word(gap, -2) in words.copula and is_passive)

    def bound(self) -> dict[int, str]:
        """The gaps whose referent is their clause's subject, and what that makes them."""
        bound = {}
        for first, own in enumerate(self._gaps):
            other = self._beside(first, -2)
            # The second of "Tom and Ada" is only a part of the subject.
            is_part = self._word(first, -1) in self._words.coordinator and self._role(other) == SUBJECT
            for gap, passed in self._in_clause_of(first) if self._is_subject(first) and not is_part else ():
                role = self._gaps[gap].role if self._gaps[gap].referent == own.referent else None
                if role == POSSESSIVE and self.fits_a_pronoun(gap):
                    bound[gap] = PRONOUN
                elif role == OBJECT and self.is_predicate(gap):
                    bound[gap] = DESCRIPTION
                elif role == OBJECT and self._is_reflexive_after(passed):
                    bound[gap] = REFLEXIVE
            # "Thanked Mary for her help" is about Mary's help.
            gives_reason = (
                self._word(first, -1) in self._words.preposition_of_reason and self._role(other) == OBJECT
            )
            if (
                own.role == POSSESSIVE
                and gives_reason
                and self._gaps[other.gap or 0].referent == own.referent
            ):
                bound.setdefault(first, PRONOUN)
        return bound

    def needs_a_name(self, gap: int) -> bool:
        """After an article, a title or a noun that it explains, as in "Dr Ada" and "his wife, Ada,"."""
        words, role = self._words, self._gaps[gap].role
        steps = -2 if self._word(gap, -1) == "." else -1
        before, earlier = self._beside(gap, steps), self._beside(gap, steps - 1)
        if words.is_article(before.word) or before.word in words.title:
            return True
        if role == OBJECT and before.word == "," == self._word(gap, 1):
            return True
        is_owned = self._role(earlier) == POSSESSIVE or earlier.word in words.possessive_pronouns
        is_title = (
            before.is_capitalised and earlier.is_capitalised and not words.is_preposition(self._word(gap, -3))
        )
        follows_noun = is_owned or (words.is_determiner(earlier.word) and role == OBJECT)
        return (
            role != POSSESSIVE
            and self._is_content(before)
            and (follows_noun or (is_title and self._is_content(earlier)))
        )

    def _agrees_with_plural(self, gap: int) -> bool:
        """Whether no verb of this subject is singular, as "Sam sings" is."""
        words, awaits_verb, verbs = (
            self._words,
            True,
            [self._word(gap, -1)] * (self._word(gap, -1) in self._words.auxiliary),
        )
        for steps in range(1, LONGEST_CLAUSE):
            word = self._word(gap, steps)
            if awaits_verb and not words.is_adverb(word):
                verbs.append(word)
            awaits_verb = word in (",", *words.coordinator) or (awaits_verb and words.is_adverb(word))
        # After a plural name, a word in -s is more likely "miss" or a noun than a singular verb.
        telling = (
            [verb for verb in verbs[:1] if verb in words.auxiliary]
            if self._referents[gap].is_plural
            else verbs
        )
        return not any(verb.endswith(words.singular_verb_ending) for verb in telling)

    def fits_a_pronoun(self, gap: int) -> bool:
        words, role, referent = self._words, self._gaps[gap].role, self._referents[gap]
        before, after = self._word(gap, -1), self._word(gap, 1)
        is_before_mark = bool(after) and not after[0].isalnum() and self._beside(gap, 1).gap is None
        if role == POSSESSIVE:
            # With no noun after it, "her" would have to be "hers".
            stands_alone = after in (
                *".,;:!?)",
                *words.coordinator,
                *words.auxiliary,
            ) or words.is_preposition(after)
            return not (stands_alone or words.is_article(before))
        if self.needs_a_name(gap):
            return False
        if role == OBJECT:
            has_aside = after == "(" or (after == "," and self._word(gap, 2) in words.clause_opener)
            return not (
                has_aside
                or self.is_predicate(gap)
                or (referent.kind == THING and words.is_preposition(before))
            )
        # An aside or a relative clause follows, or the verb came first: "said Ada."
        if role == SUBJECT and (
            is_before_mark or after in words.clause_opener or words.is_preposition(after)
        ):
            return False
        return role != SUBJECT or referent.kind != PLURAL or self._agrees_with_plural(gap)
