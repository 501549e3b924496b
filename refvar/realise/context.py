"""What a reader knows at each gap: its antecedent, its clause's subject, and who else a pronoun could mean."""

import re
from collections.abc import Mapping

from refvar.realise.referents import HUMAN, OTHER, Referent
from refvar.realise.syntax import Syntax, is_coordinated
from refvar.realise.template import DESCRIPTION, PRONOUN, Template
from refvar.realise.words import OBJECT, PLURAL, POSSESSIVE, REFLEXIVE, SUBJECT, THING, Words

# In sentences. A text has many things that are no referent of the template, and few such people.
REACH, REACH_OF_A_THING = 2, 1


class Context:
    """A template with its referents. Methods take a gap's number."""

    def __init__(self, template: Template, referents: Mapping[str, Referent], words: Words) -> None:
        self.gaps, self.words, self.syntax = template.gaps, words, Syntax(template, words)
        self.referents = [referents[gap.referent] for gap in self.gaps]
        self.sentences = list(map(self.syntax.sentence, range(len(self.gaps))))
        self.antecedents: list[int | None] = []
        latest: dict[str, int] = {}
        for number, gap in enumerate(self.gaps):
            self.antecedents.append(latest.get(gap.referent))
            latest[gap.referent] = number
        self._subjects = {gap.referent for gap in self.gaps if gap.role == SUBJECT}
        self.bound = self._bound()

    def pronoun(self, gap: int) -> str | None:
        pronoun = self.referents[gap].pronoun
        return pronoun.by_case.get(self.gaps[gap].role or SUBJECT) if pronoun else None

    def _bound(self) -> dict[int, str]:
        """The gaps whose referent is their clause's subject, and what that makes them."""
        bound, people = (
            {},
            [referent.animacy == HUMAN or referent.kind == PLURAL for referent in self.referents],
        )
        for subject, first in enumerate(self.gaps):
            if first.role != SUBJECT or is_coordinated(self.syntax, self.gaps, subject, self.words):
                continue
            for number, passed in self.syntax.clause_after(subject):
                gap = self.gaps[number]
                if gap.referent == first.referent and gap.role == POSSESSIVE:
                    bound[number] = PRONOUN
                elif gap.referent == first.referent and gap.role == OBJECT:
                    if self.syntax.is_predicate(number):
                        bound[number] = DESCRIPTION
                    elif self.syntax.is_reflexive_after(passed, people):
                        bound[number] = REFLEXIVE
        return bound

    def rivals(self, gap: int, since: int) -> list[int]:
        """The gaps of other referents, from the sentence `since` up to this gap, that its pronoun would fit."""
        word, animacy, found = self.pronoun(gap), self.referents[gap].animacy, []
        for other in range(gap - 1, -1, -1):
            if self.sentences[other] < since:
                break
            if word and self.gaps[other].referent != self.gaps[gap].referent:
                found += [other] * self.referents[other].could_be_called(word, animacy)
        return found

    def _is_topic(self, antecedent: int | None) -> bool:
        """Whether the referent is a subject of that gap's sentence, or the possessor that opens it."""
        sentence = antecedent is not None and self.sentences[antecedent]
        while antecedent is not None and self.sentences[antecedent] == sentence:
            role = self.gaps[antecedent].role
            if role == SUBJECT or (role == POSSESSIVE and not self.syntax.beside(antecedent, -1).word):
                return True
            antecedent = self.antecedents[antecedent]
        return False

    def _is_circumstance(self, rival: int) -> bool:
        """A place, a date or the like: something that is no direct object here, and no subject anywhere."""
        before = self.syntax.beside(rival, -1).word
        words = self.words
        is_governed = (
            words.is_preposition(before)
            or words.is_article(before)
            or before in (*words.copula, *words.coordinator)
        )
        return self.gaps[rival].referent not in self._subjects and (is_governed or not before.isalpha())

    def _has_rival(self, gap: int, antecedent: int) -> bool:
        referent, role = self.referents[gap], self.gaps[gap].role
        rivals = self.rivals(gap, self.sentences[antecedent])
        if self.gaps[antecedent].role == SUBJECT and self.sentences[antecedent] == self.sentences[gap]:
            rivals = [rival for rival in rivals if rival > antecedent]
        if role != OBJECT and self._is_topic(antecedent):
            # "The mill is in York. It..." is about the mill, but "Ada wrote to Mary. She..." is about either.
            rivals = [
                rival
                for rival in rivals
                if self.referents[rival].animacy != OTHER or not self._is_circumstance(rival)
            ]
        between = self.syntax.tokens[self.syntax.places[antecedent] : self.syntax.places[gap]]
        # A pronoun that the template spells out is about someone who has no gap.
        own = referent.pronoun.by_case.values() if referent.pronoun else ()
        is_spelt_out = any(token.word in own for token in between)
        others = {
            self.gaps[other].referent
            for other in range(antecedent + 1, gap)
            if self.referents[other].animacy == HUMAN
        }
        return bool(rivals) or is_spelt_out or (referent.kind == PLURAL and len(others) > 1)

    def _misfit(self, gap: int) -> bool:
        """Whether the words beside the gap cannot go with a pronoun."""
        words, role, kind = self.words, self.gaps[gap].role, self.referents[gap].kind
        before, after = (self.syntax.beside(gap, step).word for step in (-1, 1))
        if words.is_article(before) or (
            self.syntax.beside(gap, -2).word in words.abbreviation and before == "."
        ):
            return True
        if role == OBJECT:
            is_governed = kind == THING and words.is_preposition(before)
            has_relative = after == "," and self.syntax.beside(gap, 2).word in words.clause_opener
            return is_governed or has_relative or after == "(" or self.syntax.is_predicate(gap)
        if role != SUBJECT:
            return False
        verb = self.syntax.beside(gap, 2).word if after in words.adverb else after
        # An aside or a relative clause follows, or the verb came first: "said Ada."
        lacks_verb = (
            re.match(r"\W", after) is not None or after in words.clause_opener or words.is_preposition(after)
        )
        return lacks_verb or (kind == PLURAL and verb.endswith(words.singular_verb_ending))

    def objection(self, gap: int) -> str | None:
        """Why a pronoun would not do, if it would not."""
        antecedent = self.antecedents[gap]
        if antecedent is None or not self.pronoun(gap):
            return "has no pronoun"
        reach = REACH_OF_A_THING if self.referents[gap].kind == THING else REACH
        if self.sentences[gap] - self.sentences[antecedent] > reach:
            return "last mention is far"
        if self._misfit(gap):
            return "pronoun does not fit"
        return "pronoun is ambiguous" if self._has_rival(gap, antecedent) else None
