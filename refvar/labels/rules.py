"""Labels an English answer by rule. A confidence only orders answers for review: it is no probability."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from refvar.labels import words as english
from refvar.labels.referent import Referent, content, noun_group
from refvar.labels.words import Word, alike, singular, words_of

RULES = "rules:english-2"
# A stray word beside an answer, as in 'that they', leaves its form in doubt.
PADDED_CONFIDENCE = 0.45
MAX_ANSWER_LENGTH = 500
FORMS = ("description", "demonstrative", "name", "pronoun")
# The confidence of the subject's exact name or pronoun, or of the author's own wording, is at least this.
CERTAIN = 0.98


@dataclass(frozen=True)
class Gap:
    role: str = "unknown"
    # The author's wording, and the text on either side.
    original: str = ""
    before: str = ""
    after: str = ""
    original_form: str = ""

    @property
    def shown(self) -> str:
        return f"{self.before}[GAP]{self.after}"


def _cases(word: Word) -> set[str]:
    # People write it's for its.
    return (
        {"possessive"}
        if word.possessive
        else {case for case, keys in english.CASES.items() if word.key in keys}
    )


def _cases_allowed(gap: Gap) -> set[str]:
    original, before, after = words_of(gap.original), words_of(gap.before)[-1:], words_of(gap.after)[:2]
    if gap.role not in english.CASES or gap.after.lstrip().startswith(("'", "\u2019")):
        return set(english.CASES)
    if len(original) == 1 and (cases := _cases(original[0])):
        # The author's pronoun knows better than the role. It and her have two cases, so the role picks.
        return {gap.role} if gap.role in cases else cases
    allowed = {gap.role}
    follows_word, precedes_word = gap.before.rstrip()[-1:].isalpha(), gap.after.lstrip()[:1].isalnum()
    # 'for them to come', 'expects them soon to come'
    is_governed = follows_word and (
        before[0].key in english.PREPOSITIONS or "to" in (word.key for word in after)
    )
    if gap.role == "subject" and is_governed:
        allowed.add("object")
    # A name that modifies a noun, as in 'five Valley Federal branches', is annotated as an object.
    if gap.role == "object" and precedes_word and after and not after[0].is_function_word:
        allowed.add("possessive")
    return allowed


def has_right_case(pronoun: Word, gap: Gap) -> bool:
    """A pronoun that the rules do not know, such as xem, passes."""
    return not _cases(pronoun) or bool(_cases(pronoun) & _cases_allowed(gap))


ANY_GAP = Gap()


class Verdict(NamedTuple):
    form: str
    refers: bool
    confidence: float

    @property
    def label(self) -> str:
        return self.form if self.refers else "unacceptable"


def _pronoun(words: Sequence[Word], referent: Referent, gap: Gap) -> Verdict | None:
    found = [
        word
        for word in words
        if word.key in referent.pronouns
        or (word.key in english.PRONOUNS and word.is_function_word and not referent.has_in_name(word))
    ]
    if len(found) != 1 or any(word is not found[0] for word in content(words)):
        return None
    fits = found[0].key in referent.pronouns and has_right_case(found[0], gap)
    return Verdict("pronoun", fits, PADDED_CONFIDENCE if len(words) > 1 else 0.99 if fits else 0.5)


def _without_padding(words: Sequence[Word]) -> Sequence[Word]:
    """From the first content word, or its determiners, to the last."""
    places = [place for place, word in enumerate(words) if not word.is_function_word]
    start = places[0]
    while start and words[start - 1].key in english.DETERMINERS:
        start -= 1
    return words[start : places[-1] + 1]


def _holds_whole_name(words: Sequence[Word], referent: Referent) -> bool:
    return all(any(alike(word.key, key) for word in words) for key in referent.subject)


def _name(words: Sequence[Word], referent: Referent) -> Verdict:
    """An answer whose head is part of the topic's name."""
    own = content(words)
    named = [word for word in own if referent.has_in_name(word)]
    if any(not any(alike(word.key, key) for word in own for key in member) for member in referent.members):
        return Verdict("name", False, 0.5)
    is_whole = _holds_whole_name(own, referent)
    head = named[-1]
    is_common_noun = (
        not head.capitalised
        or singular(head.key) in referent.common_words | english.KINDS
        or head.key == referent.head != referent.subject[-1]
    )
    # 'the museum' for the Museum of Glass.
    is_bare_head = alike(head.key, referent.head) or len(own) == 1
    if words[0].key in english.DETERMINERS and is_common_noun and is_bare_head and not is_whole:
        return Verdict("description", True, 0.55)
    is_exact = all(word.key in referent.name_words or word.key in english.TITLES for word in own)
    return Verdict("name", True, 0.98 if is_whole and is_exact else 0.9 if is_exact else 0.65)


def _is_strangers_name(words: Sequence[Word], head: Word, referent: Referent) -> bool:
    """Capitalised throughout, with a word that is new here. `The Company` and `Mayor` are descriptions."""
    own = [
        word for word in content(noun_group(words)) if word.key not in english.TITLES | english.LEGAL_FORMS
    ]
    known = referent.common_words | referent.helper_words | english.KINDS
    strange = [word for word in own if singular(word.key) not in known and not referent.is_kind(word)]
    if words[0].key in english.DETERMINERS:
        # 'the Swedish Company' is no name, and 'the Beatles' is.
        strange = [word for word in strange if word is head]
    return all(word.capitalised for word in own) and any(not referent.has_in_name(word) for word in strange)


def _description(words: Sequence[Word], head: Word, referent: Referent) -> Verdict:
    has_determiner = words[0].key in english.DETERMINERS
    complement = words[len(noun_group(words)) :]
    is_of_topic = (
        bool(complement) and complement[0].key == "of" and all(map(referent.has_in_name, content(complement)))
    )
    is_other_name = (
        not has_determiner and len(words) > 1 and all(word.key in referent.other_names for word in words)
    )
    if is_other_name and singular(head.key) not in english.PERSON_KINDS | referent.kinds:
        return Verdict("name", False, 0.5)
    if is_of_topic and _holds_whole_name(complement, referent):
        # 'the city of Leeds' is Leeds, and 'the mayor of Leeds' is not.
        is_topic = singular(head.key) in english.PLACE_KINDS | referent.kinds
        return Verdict("name" if is_topic else "description", is_topic, 0.5)
    if _is_strangers_name(words, head, referent):
        return Verdict("name", False, 0.4)
    if referent.is_kind(head):
        return Verdict("description", True, 0.9 if has_determiner else 0.6)
    if is_of_topic or words[0].key in english.POSSESSIVES & referent.pronouns:
        # 'her plan' and 'the plan of Lee' mention the topic and refer to something else.
        return Verdict("description", False, 0.5)
    if referent.is_person and singular(head.key) in english.OTHER_KINDS:
        return Verdict("description", False, 0.5)
    is_common = singular(head.key) in referent.common_words
    if head.capitalised and not is_common and head.key in referent.other_names:
        return Verdict("name", False, 0.5)
    if has_determiner or any(word.possessive for word in words[:-1]):
        return Verdict("description", True, 0.7 if singular(head.key) in referent.helper_words else 0.55)
    return Verdict("description", False, 0.4)


def _is_clause(words: Sequence[Word]) -> bool:
    outside_relative = takewhile(lambda word: word.key not in english.RELATIVES, words[1:])
    return any(word.key in english.AUXILIARIES and word.is_function_word for word in outside_relative)


def _noun_phrase(words: Sequence[Word], referent: Referent) -> Verdict:
    own = content(words)
    if [word.key for word in own] == referent.subject and not referent.is_named:
        return Verdict("description", True, 0.95)
    beyond_name = [
        word
        for word in own
        if not (referent.has_in_name(word) or word.key in english.TITLES | english.LEGAL_FORMS)
        and len(word.key) > 1
    ]
    if not beyond_name and any(map(referent.has_in_name, own)):
        return _name(words, referent)
    group = noun_group(words)
    if _is_clause(words):
        return Verdict("name" if any(map(referent.has_in_name, group)) else "description", False, 0.45)
    nouns = [word for word in content(group) if word.key not in english.LEGAL_FORMS | english.TITLES] or own
    head = nouns[-1]
    if referent.has_in_name(head):
        return _name(group, referent)
    if any(
        word.possessive and (referent.has_in_name(word) or singular(word.key) in referent.kinds)
        for word in nouns[:-1]
    ):
        return Verdict("description", False, 0.6)
    if (
        referent.has_in_name(nouns[0])
        and words[0].key not in english.DETERMINERS
        and not referent.is_kind(head)
    ):
        # Another surname after the same first name is another person.
        return Verdict("name", len(beyond_name) <= 2 and not (referent.is_person and head.capitalised), 0.35)
    return _description(words, head, referent)


def judge(answer: str, referent: Referent, gap: Gap = ANY_GAP) -> Verdict:
    verdict = _by_its_words(answer, referent, gap)
    if (
        not verdict.refers
        and gap.original_form in FORMS
        and words_of(answer[:MAX_ANSWER_LENGTH]) == words_of(gap.original)
    ):
        return Verdict(gap.original_form, True, CERTAIN)
    return verdict


def _by_its_words(answer: str, referent: Referent, gap: Gap) -> Verdict:
    words = words_of(answer[:MAX_ANSWER_LENGTH])
    if len(answer) > MAX_ANSWER_LENGTH:
        return Verdict("description", False, 0.99)
    if verdict := _pronoun(words, referent, gap):
        return verdict
    keys = [word.key for word in words]
    if len(keys) == 1 and keys[0] in english.RELATIVES and gap.original.lower() in english.RELATIVES:
        return Verdict("pronoun", True, 0.9)
    if len(keys) == 1 and keys[0] in english.DEMONSTRATIVES:
        # Alone in a gap, 'that' is usually the conjunction.
        return Verdict(
            "pronoun", keys != ["that"] and not referent.is_person and gap.role != "possessive", 0.3
        )
    if not content(words):
        is_subject = len(keys) > 1 and keys == referent.subject_line
        return Verdict("name", True, 0.9) if is_subject else Verdict("description", False, 0.9)
    trimmed = _without_padding(words)
    verdict = _noun_phrase(trimmed, referent)
    if len(trimmed) < len(words):
        return verdict._replace(confidence=min(verdict.confidence, PADDED_CONFIDENCE))
    return verdict
