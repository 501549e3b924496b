"""The words of a language that the rules need. English is in data/english.csv."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path

from refvar.errors import InputError, RefvarError
from refvar.files.delimited import column_name, require_columns
from refvar.files.tables import open_table
from refvar.resources import DATA

ENGLISH = DATA / "english.csv"
SUBJECT, OBJECT, POSSESSIVE, REFLEXIVE = CASES = ("subject", "object", "possessive", "reflexive")
PERSON, THING, PLURAL = PRONOUN_KINDS = ("person_pronoun", "thing_pronoun", "plural_pronoun")

# A row of this kind has a pronoun, and then the nouns that only it fits.
GENDERED = "pronoun_and_nouns"

Listed = tuple[str, ...]


@dataclass(frozen=True)
class Pronoun:
    kind: str
    by_case: Mapping[str, str]


@dataclass(frozen=True, eq=False)
class Words:
    """Each field but the first two is a kind of row. A kind that the table lacks has no words, and its rule is off."""

    pronouns: tuple[Pronoun, ...]
    pronoun_of_noun: Mapping[str, str]
    person: Listed
    time: Listed
    number: Listed
    particle: Listed
    plural_ending: Listed
    possessive_ending: Listed
    plural_possessive_ending: Listed
    own: Listed
    indefinite_article: Listed
    definite_article: Listed
    determiner: Listed
    title: Listed
    abbreviation: Listed
    coordinator: Listed
    preposition: Listed
    preposition_of_place: Listed
    preposition_of_setting: Listed
    preposition_of_topic: Listed
    preposition_of_reason: Listed
    infinitive: Listed
    auxiliary: Listed
    copula: Listed
    adverb: Listed
    adverb_ending: Listed
    past_ending: Listed
    active_participle_ending: Listed
    singular_verb_ending: Listed
    clause_opener: Listed
    subject_word: Listed
    clause_or_preposition: Listed
    participle_of_result: Listed
    stem_of_asking: Listed
    verb_of_saying: Listed
    verb_of_quoting: Listed

    @cached_property
    def possessive_pronouns(self) -> set[str]:
        return {pronoun.by_case[POSSESSIVE] for pronoun in self.pronouns}

    def is_adverb(self, word: str) -> bool:
        return word in self.adverb or word.endswith(self.adverb_ending)

    def is_function_word(self, word: str) -> bool:
        is_link = word in (*self.coordinator, *self.clause_opener, *self.subject_word, *self.auxiliary)
        return is_link or self.is_preposition(word) or self.is_determiner(word) or self.is_adverb(word)

    def looks_plural(self, word: str) -> bool:
        """Not "actress", whose ending is doubled."""
        return any(word.endswith(ending) and not word.endswith(2 * ending) for ending in self.plural_ending)

    def is_number(self, word: str) -> bool:
        return word in self.number or word.replace(",", "").isdecimal()

    def is_article(self, word: str) -> bool:
        return word in self.definite_article or word in self.indefinite_article

    def is_determiner(self, word: str) -> bool:
        return self.is_article(word) or word in self.determiner

    def is_preposition(self, word: str) -> bool:
        return word in self.preposition or word in self.preposition_of_place

    def pronoun(self, word: str) -> Pronoun | None:
        """The first pronoun that has this word, as a subject if there is one."""
        having = [one for one in self.pronouns if word in one.by_case.values()]
        return min(having, key=lambda one: one.by_case[SUBJECT] != word, default=None)


def read_words(path: Path) -> Words:
    table = open_table(path, ("kind", "words"), encoding=None)
    require_columns(path, table.columns, ("kind", "words"))
    listed: dict[str, Listed] = {field.name: () for field in fields(Words)[2:]}
    pronouns, pronoun_of_noun = [], dict[str, str]()
    for row, heading, cell in table.frame()[["kind", "words"]].itertuples():
        kind, words = column_name(heading), tuple(cell.lower().split())
        if kind in listed:
            listed[kind] += words
        elif kind == GENDERED and len(words) < 2:
            raise InputError(f"{table.locate(row)}: give a pronoun, and then its nouns.")
        elif kind == GENDERED:
            pronoun_of_noun |= dict.fromkeys(words[1:], words[0])
        elif kind not in PRONOUN_KINDS:
            accepted = ", ".join([*PRONOUN_KINDS, GENDERED, *listed])
            raise InputError(f"{table.locate(row)}: unknown kind {heading!r}. Accepted: {accepted}.")
        elif len(words) != len(CASES):
            raise InputError(f"{table.locate(row)}: a pronoun needs four words: {', '.join(CASES)}.")
        else:
            pronouns.append(Pronoun(kind, dict(zip(CASES, words, strict=True))))
    return Words(tuple(pronouns), pronoun_of_noun, **listed)


@cache
def _read_once(path: Path, _modified: int) -> Words:
    return read_words(path)


def words_at(path: str | Path | None) -> Words:
    """A generator asks for the table with every text, so it is read again only when it has changed."""
    if not isinstance(path, str | Path | None):
        raise RefvarError(f"words takes the path of a table, not a {type(path).__name__}.")
    found = ENGLISH if path is None else Path(path).expanduser()
    return _read_once(found.resolve(), found.stat().st_mtime_ns) if found.is_file() else read_words(found)
