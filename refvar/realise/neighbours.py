"""Which forms the words beside a gap allow. There is no parser."""

from collections.abc import Sequence

from refvar.realise.referents import Referent
from refvar.realise.sentences import Sentences, Token
from refvar.realise.template import Gap
from refvar.realise.words import OBJECT, PLURAL, POSSESSIVE, SUBJECT, Words

# In tokens.
LONGEST_CLAUSE = 80
CLOSING_QUOTES = tuple("\"'\u201d\u2019")


class Neighbours:
    """Methods take a gap's number. `referents` has one for each gap."""

    def __init__(
        self, sentences: Sentences, gaps: Sequence[Gap], referents: Sequence[Referent], words: Words
    ) -> None:
        self._beside, self._gaps, self._referents, self._words = sentences.beside, gaps, referents, words

    def _word(self, gap: int, steps: int) -> str:
        return self._beside(gap, steps).word

    def _role(self, token: Token) -> str | None:
        return None if token.gap is None else self._gaps[token.gap].role

    def _is_content(self, token: Token) -> bool:
        return token.word[:1].isalpha() and not self._words.is_function_word(token.word)

    def follows_a_conjunct(self, gap: int) -> bool:
        is_alike = self._role(self._beside(gap, -2)) == self._gaps[gap].role is not None
        return is_alike and self._word(gap, -1) in self._words.coordinator

    def plain_role(self, gap: int) -> str | None:
        """The role of a gap that was given none, where its neighbours leave no doubt."""
        words, before, after = self._words, self._word(gap, -1), self._beside(gap, 1)
        if after.word and not after.word[0].isalpha():
            # After a quotation, the verb comes before its subject.
            follows_verb = (
                self._is_content(self._beside(gap, -1)) and self._word(gap, -2) not in CLOSING_QUOTES
            )
            is_governed = follows_verb or words.is_preposition(before)
            return OBJECT if is_governed and after.word in (".", "!", "?") else None
        opens_clause = before in ("", ",", ";", *words.clause_opener, *words.time) or words.is_adverb(before)
        return SUBJECT if opens_clause and before not in words.particle else None

    def is_predicate(self, gap: int) -> bool:
        """As after "became", "served as" or "was elected"."""
        words, before = self._words, self._beside(gap, -1)
        is_passive = self._is_content(before) and not before.word.endswith(words.active_participle_ending)
        return before.word in words.copula or (self._word(gap, -2) in words.copula and is_passive)

    def follows_a_label(self, gap: int) -> bool:
        """As in "chief executive Ada" or "a tired Ada". In doubt it does, since a name is never wrong."""
        words, role, run = self._words, self._gaps[gap].role, list[str]()
        while (before := self._beside(gap, -1 - len(run))).gap is None and len(run) < LONGEST_CLAUSE:
            if not any(map(str.isalpha, before.word)) or words.is_function_word(before.word):
                break
            run.append(before.word)
        if not run or run[0] in words.time or role not in (SUBJECT, OBJECT):
            return False
        is_verb = run[0].endswith((*words.past_ending, *words.active_participle_ending))
        if role == SUBJECT:
            # "After lunch she", and "told reporters she".
            if (len(run) == 1 and words.is_preposition(before.word)) or words.looks_plural(run[0]):
                return False
            is_said = is_verb or run[0] in (*words.verb_of_saying, *words.verb_of_quoting)
            return not is_said or (len(run) == 1 and words.is_determiner(before.word))
        # An object follows its verb, unless the verb has come already: "cheered goalkeeper Ada".
        starts_with_verb = self._role(before) == SUBJECT or before.word in (
            *words.auxiliary,
            *words.infinitive,
        )
        has_past = any(one.endswith(words.past_ending) for one in run)
        has_present = len(run) > 2 and run[1].endswith(words.singular_verb_ending)
        has_had_verb = len(run) > 1 and (starts_with_verb or has_past or has_present)
        is_governed = words.is_preposition(before.word) and before.word not in words.infinitive
        return not is_verb and (has_had_verb or is_governed)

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
        """Apart from what `needs_a_name` and `follows_a_label` rule out."""
        words, role, referent = self._words, self._gaps[gap].role, self._referents[gap]
        before, after = self._word(gap, -1), self._word(gap, 1)
        is_before_mark = bool(after) and not after[0].isalnum() and self._beside(gap, 1).gap is None
        # Nobody writes "Ada and he".
        if self.follows_a_conjunct(gap):
            return False
        if role == POSSESSIVE:
            # With no noun after it, "her" would have to be "hers".
            stands_alone = after in (
                *".,;:!?)",
                *words.coordinator,
                *words.auxiliary,
            ) or words.is_preposition(after)
            return not (stands_alone or words.is_article(before))
        if role == OBJECT:
            has_aside = after == "(" or (after == "," and self._word(gap, 2) in words.clause_opener)
            return not (has_aside or self.is_predicate(gap) or before in words.particle)
        # An aside or a relative clause follows, or the verb came first: "said Ada."
        if role == SUBJECT and (
            is_before_mark or after in words.clause_opener or words.is_preposition(after)
        ):
            return False
        return role != SUBJECT or referent.kind != PLURAL or self._agrees_with_plural(gap)
