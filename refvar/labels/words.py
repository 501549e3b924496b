"""The English that the labelling rules know: closed word classes, and how to cut a phrase into words."""

import re
import unicodedata
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import filterfalse

from scipy.special import bdtr


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


PARADIGMS = (
    _set("i me my mine myself"),
    _set("we us our ours ourselves"),
    _set("you your yours yourself yourselves"),
    _set("he him his himself"),
    _set("she her hers herself"),
    _set("it its itself"),
    _set("they them their theirs themselves themself"),
)
PRONOUNS = frozenset().union(*PARADIGMS)
POSSESSIVES = _set("my our your his her its their")
# The pronouns that can fill a gap of each role.
CASES = {
    "subject": _set("i we you he she it they"),
    "object": _set(
        """me us you him her it them mine ours yours hers theirs myself ourselves yourself yourselves himself herself
        itself themselves themself"""
    ),
    "possessive": POSSESSIVES,
}
DEMONSTRATIVES = _set("this that these those")
DETERMINERS = _set("the a an such some both") | DEMONSTRATIVES | POSSESSIVES
PREPOSITIONS = _set(
    """about above across after against among around as at before behind below between by during for from in
    into like near of off on onto over since through to toward towards under until upon with within without"""
)
RELATIVES = _set("who whom whose which that where when")
AUXILIARIES = _set(
    "am is are was were be been being has have had do does did can could may might must shall should will would"
)
LINKS = _set("and or but so nor yet if because although though while than then there here what not no yes")
FUNCTION_WORDS = DETERMINERS | PREPOSITIONS | RELATIVES | AUXILIARIES | LINKS | PRONOUNS
TITLES = _set("mr mrs ms miss mister dr drs prof professor sir dame lord lady messrs jr sr")
LEGAL_FORMS = _set("inc corp co ltd plc llc ag sa nv gmbh")
# Nouns for what a topic is, as opposed to something that it has or does.
PERSON_KINDS = _set(
    """person man woman boy girl child guy gentleman lady individual leader president chairman chairwoman
    chief head director manager executive officer official minister senator governor mayor judge lawyer king
    queen prince princess pope general captain founder owner author writer artist actor singer player doctor
    professor scientist researcher teacher student expert businessman businesswoman politician"""
)
PLACE_KINDS = _set("country nation state republic kingdom territory region province island city town village")
OTHER_KINDS = PLACE_KINDS | _set(
    """people couple pair duo family company firm corporation business enterprise organization organisation
    institution group agency association bank maker manufacturer team club band party union university school
    government capital place thing object item product device machine tool system technology vehicle animal
    publication"""
)
KINDS = PERSON_KINDS | OTHER_KINDS

# The share of function words in English prose, and how unlikely a text's own share must be to rule English out.
FUNCTION_WORD_SHARE = 0.35
UNLIKELY = 0.05
CHARACTERS_READ = 20_000

# Initials with stops are one word; a hyphen parts words.
WORD = re.compile(r"((?:[^\W\d_]\.){2,}|[^\W\d_]\.[^\W\d_]\b|[^\W_]+|&)('[sS]\b|(?<=[sS])'(?!\w))?")
APOSTROPHES = str.maketrans(dict.fromkeys("\u2018\u2019\u02bc\u00b4`", "'"))
# Answers repeat their words, and each word is compared with every word of a name.
_remembered = lru_cache(maxsize=50_000)


@dataclass(frozen=True)
class Word:
    # In lower case, with no accents, stops or possessive marker.
    key: str
    capitalised: bool
    all_capitals: bool
    possessive: bool

    @property
    def is_function_word(self) -> bool:
        if (self.key == "us" and self.all_capitals) or (self.key in ("may", "will") and self.capitalised):
            return False
        return self.key in FUNCTION_WORDS


def words_of(phrase: str) -> list[Word]:
    letters = unicodedata.normalize("NFKD", phrase.translate(APOSTROPHES))
    plain = letters if letters.isascii() else "".join(filterfalse(unicodedata.combining, letters))
    return [
        Word(
            "and" if word == "&" else word.replace(".", "").casefold(),
            word != word.lower(),
            "." in word or (len(word) > 1 and word.isupper()),
            bool(marker),
        )
        for word, marker in WORD.findall(plain)
    ]


@_remembered
def singular(key: str) -> str:
    return re.sub(r"(?<=\w\w[^s])s$", "", re.sub(r"(?<=\w\w)ies$", "y", key))


@_remembered
def alike(one: str, other: str) -> bool:
    """The same word, but for its number or a slip of the keys."""
    if singular(one) == singular(other):
        return True
    if min(len(one), len(other)) < 4 or one[0] != other[0]:
        return False
    return sorted(one) == sorted(other) or SequenceMatcher(None, one, other).ratio() >= 0.75


@_remembered
def derived_from(key: str, name: str) -> bool:
    """Whether the word looks like the adjective or the people of a place: Danish and Denmark are beyond it."""
    stem = re.sub(r"(?:ian|an|ish|ese|i)?s?$", "", key)
    return stem != key and len(stem) >= 4 and name.startswith(stem)


def is_english(text: str) -> bool | None:
    """None if the text is too short to tell."""
    text = text[:CHARACTERS_READ]
    letters = list(filter(str.isalpha, text))
    if 2 * sum(map(str.isascii, letters)) < len(letters):
        return False
    words = words_of(text)
    function_words = sum(word.is_function_word for word in words)
    if letters and 5 * function_words >= len(words):
        return True
    return False if bdtr(function_words, len(words), FUNCTION_WORD_SHARE) < UNLIKELY else None
