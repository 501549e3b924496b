"""What a reader knows at each gap: its antecedent, and who else a pronoun could mean."""

from bisect import bisect_left
from collections.abc import Mapping
from itertools import pairwise

from refvar.realise.clauses import Clauses
from refvar.realise.referents import HUMAN, OTHER, Referent
from refvar.realise.sentences import Sentences
from refvar.realise.template import Template
from refvar.realise.words import OBJECT, PLURAL, POSSESSIVE, SUBJECT, THING, Words

# In sentences. A text has many things that are no referent of the template, and few such people.
REACH, REACH_OF_A_THING = 2, 1


class Context:
    """A template with its referents. Methods take a gap's number, and the lists have an item for each gap."""

    def __init__(self, template: Template, referents: Mapping[str, Referent], words: Words) -> None:
        self.gaps, self.words, self.text = template.gaps, words, Sentences(template, words)
        self.referents = [referents[gap.referent] for gap in self.gaps]
        self.sentences = list(map(self.text.sentence, range(len(self.gaps))))
        self.clauses = Clauses(self.text, self.gaps, self.referents, words)
        self.antecedents: list[int | None] = []
        latest: dict[str, int] = {}
        for number, gap in enumerate(self.gaps):
            self.antecedents.append(latest.get(gap.referent))
            # A reflexive before its subject tells the reader nothing yet.
            subject = self.clauses.fronted.get(number)
            if subject is None or self.gaps[subject].referent != gap.referent:
                latest[gap.referent] = number
        self._subjects = {gap.referent for gap in self.gaps if gap.role == SUBJECT}

    def pronoun(self, gap: int) -> str | None:
        cases = pronoun.by_case if (pronoun := self.referents[gap].pronoun) else {}
        role = self.gaps[gap].role
        return cases.get(role) if role else cases.get("", cases.get(SUBJECT))

    def is_repeated(self, gap: int) -> bool:
        antecedent = self.antecedents[gap]
        return antecedent is not None and self.sentences[antecedent] == self.sentences[gap]

    def _others(self, gap: int, since: int) -> list[int]:
        """The gaps of other referents, from the sentence `since` up to this gap."""
        first = bisect_left(self.sentences, since)
        return [other for other in range(first, gap) if self.gaps[other].referent != self.gaps[gap].referent]

    def rivals(self, gap: int, since: int) -> list[int]:
        """Those of the others that this gap's pronoun would fit."""
        word, animacy = self.pronoun(gap), self.referents[gap].animacy
        others = self._others(gap, since) if word else []
        return [other for other in others if self.referents[other].could_be_called(str(word), animacy)]

    def _is_topic(self, gap: int) -> bool:
        """Whether the referent is so far a subject of that gap's sentence, or the possessor that opens it."""
        while True:
            role, antecedent = self.gaps[gap].role, self.antecedents[gap]
            if role == SUBJECT or (role == POSSESSIVE and not self.text.beside(gap, -1).word):
                return True
            if antecedent is None or not self.is_repeated(gap):
                return False
            gap = antecedent

    def _is_setting(self, rival: int) -> bool:
        """A place, a date or the like: a thing that is no verb's object here, and no subject anywhere."""
        words, before = self.words, self.text.beside(rival, -1).word
        is_loose = (
            not before.isalpha()
            or words.is_article(before)
            or before in (*words.preposition_of_setting, *words.copula, *words.coordinator)
        )
        return (
            is_loose
            and self.referents[rival].animacy == OTHER
            and self.gaps[rival].referent not in self._subjects
        )

    def _could_mean_a_group(self, gap: int, antecedent: int) -> bool:
        """As "they" could after "Sam married Tom", or after the Yankees and then two people."""
        referent, since = self.referents[gap], self.sentences[antecedent]
        people = [other for other in self._others(gap, since) if self.referents[other].animacy == HUMAN]
        later = {self.gaps[other].referent for other in people if other > antecedent}
        return len(later) > 1 if referent.is_plural or referent.animacy == OTHER else bool(people)

    def _has_rival_in_plain_text(self, gap: int, antecedent: int) -> bool:
        """A pronoun or a noun that the template spells out is about someone who has no gap."""
        words, referent = self.words, self.referents[gap]
        between = self.text.tokens[self.text.places[antecedent] : self.text.places[gap]]
        own = list(referent.pronoun.by_case.values()) if referent.pronoun else []
        if any(token.word in own for token in between):
            return True
        # Inside one sentence, a second name would mislead more.
        if self.is_repeated(gap):
            return False
        for before, token in pairwise(between):
            # "Ada is a teacher. She" is about Ada.
            is_beside_subject = (
                token.sentence == self.sentences[antecedent] and self.gaps[antecedent].role == SUBJECT
            )
            is_person = token.word in words.person and referent.animacy == HUMAN and not is_beside_subject
            starts_phrase = (
                before.sentence < token.sentence
                or words.is_determiner(before.word)
                or words.is_number(before.word)
            )
            is_group = (
                referent.kind == PLURAL
                and starts_phrase
                and words.looks_plural(token.word)
                and not words.is_function_word(token.word)
                and not (is_beside_subject and referent.is_plural)
            )
            if is_person or is_group or words.pronoun_of_noun.get(token.word) in own:
                return True
        return False

    def _has_rival(self, gap: int, antecedent: int) -> bool:
        referent, since = self.referents[gap], self.sentences[antecedent]
        rivals = self.rivals(gap, since)
        opens_own_clause = self.text.beside(antecedent, -1).word in (",", ";", *self.words.coordinator)
        is_sole_subject = self.gaps[antecedent].role == SUBJECT and not self.clauses.follows_a_conjunct(
            antecedent
        )
        if is_sole_subject and self.is_repeated(gap) and opens_own_clause:
            rivals = [rival for rival in rivals if rival > antecedent]
        if not self._is_topic(antecedent):
            rivals += [rival for rival in self.rivals(gap, since - 1) if self.gaps[rival].role == SUBJECT]
        elif self.gaps[gap].role != OBJECT:
            # "The mill is in York. It..." is about the mill, but "Ada wrote to Mary. She..." is about either.
            rivals = [rival for rival in rivals if not self._is_setting(rival)]
        if self.is_repeated(gap) and (subject := self.clauses.subjects.get(gap)) is not None:
            # In "Ada left before Mary called her", Mary would be "herself".
            rivals = [rival for rival in rivals if self.gaps[rival].referent != self.gaps[subject].referent]
        return (
            bool(rivals)
            or self._has_rival_in_plain_text(gap, antecedent)
            or (referent.kind == PLURAL and self._could_mean_a_group(gap, antecedent))
        )

    def needs_a_name(self, gap: int) -> bool:
        """Nobody gets a label twice in a sentence, so before a second gap such words are something else."""
        return self.clauses.needs_a_name(gap) or (
            self.clauses.follows_a_label(gap) and not self.is_repeated(gap)
        )

    def objection(self, gap: int) -> str | None:
        """Why a pronoun would not do, if it would not."""
        antecedent = self.antecedents[gap]
        if antecedent is None or self.pronoun(gap) is None:
            return "has no pronoun"
        reach = REACH_OF_A_THING if self.referents[gap].kind == THING else REACH
        if self.sentences[gap] - self.sentences[antecedent] > reach:
            return "last mention is far"
        # "The head of it" needs the thing to be in the same sentence.
        is_governed = self.gaps[gap].role == OBJECT and self.words.is_preposition(
            self.text.beside(gap, -1).word
        )
        is_loose = is_governed and self.referents[gap].kind == THING and not self.is_repeated(gap)
        if is_loose or self.needs_a_name(gap) or not self.clauses.fits_a_pronoun(gap):
            return "pronoun does not fit"
        return "pronoun is ambiguous" if self._has_rival(gap, antecedent) else None
