"""What a corpus offers a study: topics, their texts with gaps, and a suggested subject for each."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from refvar.columns import GAP, INHERITED_BY_SLOTS
from refvar.db.connection import Store, values_sql
from refvar.db.sources import kind_of
from refvar.errors import RefvarError
from refvar.labels.other_languages import are_english
from refvar.resources import sql_text
from refvar.study.design.selection import LAST_RESORT, Topic

APOSTROPHES = "'\u2019"
POSSESSIVE_MARKER = re.compile(rf" ?[{APOSTROPHES}][sS]\b|(?<=[sxzSXZ]) ?[{APOSTROPHES}](?!\w)")

PRONOUN_SETS = {
    "he/him/his": {"he", "him", "his", "himself"},
    "she/her": {"she", "her", "hers", "herself"},
    "it/its": {"it", "its", "itself"},
    "they/them/their": {"they", "them", "their", "theirs", "themselves"},
}
MOST_WORDS = 6
AFTERTHOUGHT = re.compile(
    r"[,;:] | ?[(\[]| [\u2013\u2014-] | (?:who|whom|whose|which|that|where) | \w+sel(?:f|ves)$"
)
DETERMINER = re.compile(r"(?i)^(?:the|an?|this|that|these|those|my|our|your|his|her|its|their) (?=\S)")
NAME_LINKS = {"the", "of", "for", "and", "de", "van", "von", "der"}


class Sentence(NamedTuple):
    number: int
    paragraph: int | None
    text: str


class Mention(NamedTuple):
    id: str
    sentence: int
    start: int
    end: int
    text: str
    form: str
    role: str
    # That of its head.
    lemma: str | None = None


@dataclass(frozen=True)
class Blanked:
    text: str
    # Where each mention's gap starts.
    starts: list[int]


def blank(sentences: list[Sentence], mentions: list[Mention]) -> Blanked:
    """`mentions` are in text order and do not overlap. A gap also takes a possessive marker that follows it."""
    text, starts, paragraph = "", [], None
    for sentence in sentences:
        if text:
            text += " " if sentence.paragraph == paragraph else "\n\n"
        paragraph, done = sentence.paragraph, 0
        for mention in (mention for mention in mentions if mention.sentence == sentence.number):
            text += sentence.text[done : mention.start]
            starts.append(len(text))
            text += GAP
            # After a subject, 's is "is" or "has".
            marker = (
                POSSESSIVE_MARKER.match(sentence.text, mention.end) if mention.role == "possessive" else None
            )
            done = marker.end() if marker else mention.end
            # A corpus may end a mention just short of the bracket that closes part of it.
            hidden = sentence.text[mention.start : done]
            if sentence.text[done : done + 1] == ")" and hidden.count("(") > hidden.count(")"):
                done += 1
        text += sentence.text[done:]
    return Blanked(text, starts)


def _shortened(mention: Mention) -> str:
    text = AFTERTHOUGHT.split(mention.text)[0].strip() or mention.text
    if mention.role == "possessive":
        text = re.sub(rf" ?[{APOSTROPHES}]s?$", "", text)
    return re.sub("^The ", "the ", text) if mention.form == "name" else DETERMINER.sub("the ", text)


def _is_bare_name(text: str) -> bool:
    return all(word in NAME_LINKS or not word.islower() for word in text.split())


def _says_more(full: str, short: str, is_human: bool) -> bool:
    """As Ines Duarte does than Duarte, and the Harbour Rowing Club than HRC or the club."""
    is_partial = is_human or short.startswith("the ")
    words, short = full.removeprefix("the ").split(), short.removeprefix("the ")
    if len(words) < 2 or " " in short:
        return False
    initials = "".join(word[0] for word in words if word not in NAME_LINKS)
    return initials == short.replace(".", "") or (short in words and is_partial)


def suggested_subject(mentions: list[Mention], is_human: bool) -> str:
    """The commonest name, or else the first description with a name in it, or else the commonest."""
    full = [(mention.form, _shortened(mention)) for mention in mentions if mention.form != "pronoun"]
    if not full:
        return mentions[0].text
    short = [(form, text) for form, text in full if len(text.split()) <= MOST_WORDS]
    names = [text for form, text in short if form == "name" and _is_bare_name(text)]
    # One stray name, such as a nickname in a quotation, does not name a thing.
    if len(names) < 2 and not is_human:
        names = []
    with_a_name = [text for _, text in short if text.startswith("the ") and not text.islower()]
    wordings = names or with_a_name[:1] or [text for _, text in short] or [min((t for _, t in full), key=len)]
    commonest = Counter(wordings).most_common(1)[0][0]
    return next((text for text in wordings if _says_more(text, commonest, is_human)), commonest)


def suggested_pronouns(mentions: list[Mention], is_human: bool, is_plural: bool) -> str:
    """The English set that the author used most. A person's are never guessed."""
    used = [mention for mention in mentions if mention.form == "pronoun"]
    sets = Counter(name for m in used for name, forms in PRONOUN_SETS.items() if m.text.lower() in forms)
    # "They" for a firm or a team does not agree with the verbs that follow its name.
    if not is_human and not is_plural:
        del sets["they/them/their"]
    if sets:
        return sets.most_common(1)[0][0]
    return "they/them/their" if is_plural else "" if is_human else "it/its"


def in_citation_form(mentions: list[Mention]) -> list[Mention]:
    """For a language with cases: the subjects, a single word as its lemma, and phrases whose head is not inflected."""
    cited = []
    for mention in (mention for mention in mentions if mention.form != "pronoun"):
        if mention.role == "subject" or (
            mention.lemma in mention.text.split() and mention.role != "possessive"
        ):
            cited.append(mention)
        elif mention.lemma and " " not in mention.text:
            cited.append(mention._replace(text=mention.lemma, role="subject"))
    return cited or mentions


@contextmanager
def surveyed(store: Store, corpus: str, min_gaps: int, max_gaps: int) -> Iterator[None]:
    """Within this, the tables prose, pronoun_uses, possible_gaps and passages describe the corpus."""
    has_text = store.rows("FROM sentence_records WHERE source = ? LIMIT 1", [corpus])
    if kind_of(store, corpus) != "corpus" or not has_text:
        raise RefvarError(f"{corpus} is not a corpus with its text. Load CoNLL or XML files, or use --from.")
    tables: dict[str, dict[str, Any]] = {
        "prose": {"corpus": corpus},
        "pronoun_uses": {"corpus": corpus},
        "possible_gaps": {"corpus": corpus, "min_gaps": min_gaps},
        "passages": {"min_gaps": min_gaps, "max_gaps": max_gaps, "any_gap": False},
    }
    with store.transaction():
        for table, parameters in tables.items():
            store.execute(f"CREATE TEMPORARY TABLE {table} AS {sql_text(f'study/{table}')}", parameters)
        yield
        for table in tables:
            store.execute(f"DROP TABLE temp.{table}")


def topics(store: Store, taken: Sequence[Sequence[str]] = ()) -> list[Topic]:
    """`taken` holds the document and entity of each topic to pass over."""
    rows = store.rows(sql_text("study/topics"), {"taken": [list(pair) for pair in taken], "any_gap": False})
    return [Topic(*row) for row in rows]


def last_resorts(store: Store, sound: Sequence[Topic], min_gaps: int, max_gaps: int) -> list[Topic]:
    """The other topics, which have enough gaps only if any mention may be one. Each ranks below every `sound` one."""
    query = f"WITH passages AS ({sql_text('study/passages')}) FROM ({sql_text('study/topics')}) ORDER BY 1, 2"
    taken = [[topic.document, topic.entity] for topic in sound]
    rows = store.rows(query, {"min_gaps": min_gaps, "max_gaps": max_gaps, "taken": taken, "any_gap": True})
    worst = max((topic.penalty for topic in sound), default=0)
    found = (Topic(*row) for row in rows)
    return [replace(one, flaws=[LAST_RESORT, *one.flaws], penalty=one.penalty + worst + 1) for one in found]


def _mentions(store: Store, topic: Topic) -> list[Mention]:
    rows = store.rows(
        "SELECT mention, sentence, start_char, end_char, text, form, grammatical_role, lemma FROM possible_gaps"
        " WHERE document = ? AND entity = ? AND is_kept AND unfit IS DISTINCT FROM 'part of a name'"
        " ORDER BY sentence, start_char",
        [topic.document, topic.entity],
    )
    return [Mention(*row) for row in rows]


def blanked(store: Store, topic: Topic) -> Blanked:
    sentences = store.rows(
        "SELECT sentence, paragraph, text FROM prose WHERE document = ? AND sentence BETWEEN ? AND ? ORDER BY 1",
        [topic.document, topic.first_sentence, topic.last_sentence],
    )
    gaps = [mention for mention in _mentions(store, topic) if mention.id in topic.gaps]
    return blank([Sentence(*row) for row in sentences], gaps)


def suggestions(store: Store, topic: Topic) -> tuple[str, str]:
    """A subject and its pronouns."""
    mentions = _mentions(store, topic)
    text = store.value(
        "SELECT string_agg(text, ' ' ORDER BY sentence) FROM prose WHERE document = ?", [topic.document]
    )
    is_human, used = topic.referent_type == "human", [one.text for one in mentions if one.form == "pronoun"]
    if are_english([text], used):
        return suggested_subject(mentions, is_human), suggested_pronouns(mentions, is_human, topic.is_plural)
    cases = store.column(
        sql_text("study/pronoun_cases"), {"document": topic.document, "entity": topic.entity}
    )
    return suggested_subject(in_citation_form(mentions), is_human), "/".join(cases)


def add_text(store: Store, *row: object) -> None:
    store.execute("INSERT INTO study_texts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)


def add_gaps(
    store: Store, study: str, corpus: str, document: str, topic: Topic, starts: Mapping[str, int]
) -> None:
    """`starts` gives each gap's name and where it starts, in the order of the text."""
    own = {
        "slot": topic.gaps,
        "gap_name": list(starts),
        "gap_number": range(1, len(starts) + 1),
        "start_char": starts.values(),
        "end_char": [start + len(GAP) for start in starts.values()],
    }
    given = ("document", "referent_type")
    inherited = ", ".join(f"m.{column}" for column in INHERITED_BY_SLOTS if column not in given)
    store.execute(
        f"""INSERT INTO study_slots BY NAME
            SELECT ? AS source, ? AS document, ? AS referent_type, m.mention, gaps.*, {inherited}
            FROM ({values_sql(zip(*own.values(), strict=True))}) AS gaps({", ".join(own)})
            JOIN mention_records AS m ON m.source = ? AND m.document = ? AND m.mention = gaps.slot""",
        [study, document, topic.referent_type, corpus, topic.document],
    )


def gap_names(number: int, topic: Topic) -> list[str]:
    return [f"t{number}_{place}" for place in range(1, len(topic.gaps) + 1)]


def add_topic(
    store: Store,
    study: str,
    corpus: str,
    topic: Topic,
    document: str,
    place: tuple[str, int],
    names: list[str],
) -> None:
    """`place` is the list, and the position in the study. `names` are those of its gaps."""
    text, number = blanked(store, topic), names[0].partition("_")[0].removeprefix("t")
    add_text(store, study, document, *place, number, *suggestions(store, topic), "", text.text)
    add_gaps(store, study, corpus, document, topic, dict(zip(names, text.starts, strict=True)))
