"""What is known of a topic: from its subject line, helper sentence and gapped text, and the author's wordings."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple

from refvar.labels import words as english
from refvar.labels.words import Word, alike, derived_from, singular, words_of

CLAUSE_BREAK = re.compile(r"[,;:()\"\n]|\s-+\s|_{3}|(?<=[a-z]{4})[.?!]\s")


def content(words: Sequence[Word]) -> list[Word]:
    return [word for word in words if not word.is_function_word]


def noun_group(words: Sequence[Word]) -> list[Word]:
    """The words up to the head: 'the old mayor' of 'the old mayor of the town'."""
    ends = english.PREPOSITIONS | english.RELATIVES | english.AUXILIARIES
    group = [*words[:1], *takewhile(lambda word: word.key not in ends, words[1:])]
    if len(group) < len(words) and len(content(group)) > 1 and group[-1].key.endswith("ed"):
        return group[:-1]
    return group


def _capitalised_runs(text: str) -> Iterator[list[Word]]:
    for clause in CLAUSE_BREAK.split(text):
        run: list[Word] = []
        for word in words_of(clause):
            if word.capitalised and not word.is_function_word:
                run.append(word)
            elif not (run and word.key in ("of", "and")):
                yield run
                run = []
        yield run


def _predicate_heads(helper: str) -> Iterator[str]:
    """'mayor' from 'She is the old mayor of the town'."""
    words = words_of(helper)
    for place, word in enumerate(words):
        if word.key in ("is", "are", "was", "were", "about", "a", "an"):
            yield from (head.key for head in content(noun_group(words[place + 1 :]))[-1:])


def _initials(name: Sequence[str]) -> str:
    return "".join(key[0] for key in name)


class Original(NamedTuple):
    """What the author wrote in one gap."""

    wording: str
    form: str
    referent_type: str


def _pronouns(listed: str, originals: Sequence[Original]) -> set[str]:
    """Those listed and those that the author used. If there are none, any of the third person that suit its type."""
    keys = {word.key for word in words_of(listed)}
    used = (word.key for one in originals if one.form == "pronoun" for word in words_of(one.wording))
    keys |= english.PRONOUNS.intersection(used)
    types = {one.referent_type for one in originals} - {""}
    if not keys:
        keys = (
            {"he", "she", "they"}
            if types == {"human"}
            else {"it", "they"}
            if types
            else {"he", "she", "it", "they"}
        )
    if types == {"organisation"}:
        keys.add("they")
    return keys.union(*(forms for forms in english.PARADIGMS if forms & keys))


class Referent:
    def __init__(
        self, subject: str, pronouns: str, helper: str, text: str, originals: Sequence[Original] = ()
    ) -> None:
        subject_words = words_of(subject)
        self.pronouns = _pronouns(pronouns, originals)
        self.is_person = bool(self.pronouns & {"he", "she"}) and "it" not in self.pronouns
        self.subject_line = [word.key for word in subject_words]
        self.subject = self._without_titles(content(subject_words))
        self.head = next((word.key for word in reversed(content(noun_group(subject_words)))), "")
        seen = words_of(f"{helper} {text}")
        self.common_words = {singular(word.key) for word in seen if not word.capitalised}
        self.helper_words = {singular(word.key) for word in content(words_of(helper))}
        self.is_named = self._is_name(subject_words)

        self.names = [self.subject] if self.is_named else []
        for run in _capitalised_runs(helper):
            keys = self._without_titles(run)
            if self.is_named and (set(self.subject) <= set(keys) or [_initials(keys)] == self.subject):
                self.names.append(keys)
        for one in (one for one in originals if one.form == "name"):
            # What follows a comma describes it: 'Ms. Lee, a potter'.
            first_run = next((run for run in _capitalised_runs(one.wording) if run), [])
            self.names += (
                [self._without_titles(first_run)[-1 if self.is_person else 0 :]] if first_run else []
            )
        self.name_words = {key for name in self.names for key in name if len(key) > 1} - english.LEGAL_FORMS
        self.other_names = {word.key for word in content(seen) if word.capitalised} - self.name_words

        self.kinds = {singular(key) for key in _predicate_heads(helper)} - self.name_words
        described = (
            words_of(one.wording) for one in originals if one.form in ("description", "demonstrative")
        )
        heads = (head.key for words in described for head in content(noun_group(words))[-1:])
        self.kinds |= set(map(singular, heads)) - self.name_words
        if not self.is_named:
            self.kinds.add(singular(self.head))
        self.members = self._members(subject)

    def _without_titles(self, name: Sequence[Word]) -> list[str]:
        keys = [word.key for word in name if word.key not in english.TITLES]
        if self.is_person:
            keys = [*dropwhile(english.PERSON_KINDS.__contains__, keys[:-1]), *keys[-1:]]
        return keys or [word.key for word in name]

    def _is_name(self, subject: Sequence[Word]) -> bool:
        group = [word for word in content(noun_group(subject)) if word.key not in english.LEGAL_FORMS]
        if not group or subject[0].key in ("a", "an"):
            return False
        head = group[-1]
        # The first word of a subject line has a capital whatever it is.
        return head.capitalised and (head is not subject[0] or singular(head.key) not in self.common_words)

    def _members(self, subject: str) -> list[set[str]]:
        """The names in a subject such as 'Ann Lee and Bo Chan (they)'."""
        if not self.is_named or "they" not in self.pronouns or "it" in self.pronouns:
            return []
        members = [{word.key for word in words_of(part)} & self.name_words for part in subject.split(" and ")]
        shared = set.intersection(*members)
        return [member - shared for member in members if member - shared]

    def has_in_name(self, word: Word) -> bool:
        if any(singular(word.key) == singular(key) for key in self.name_words) or self._has_initials(word):
            return True
        if word.is_function_word or word.key in english.KINDS or word.key in self.common_words:
            return False
        return any(alike(word.key, key) or derived_from(word.key, key) for key in self.name_words)

    def _has_initials(self, word: Word) -> bool:
        if word.is_function_word or len(word.key) < (2 if word.all_capitals else 3):
            return False
        return any(_initials(name).startswith(word.key) for name in self.names)

    def is_kind(self, word: Word) -> bool:
        general = english.PERSON_KINDS if self.is_person else english.KINDS
        return singular(word.key) in general or any(alike(word.key, kind) for kind in self.kinds)
