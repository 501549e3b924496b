"""Chooses a study's topics, deals them into lists, and remembers the draw."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

import numpy as np

from refvar.db.connection import Store
from refvar.errors import RefvarError
from refvar.study.model import save_setting, settings_of

PAPER_REFERENTS = {"human": 20, "organisation": 10, "place": 10, "other": 10}
# The flaw of a topic that is taken only for lack of sound ones.
LAST_RESORT = "last_resort"


@dataclass(frozen=True)
class Topic:
    document: str
    entity: str
    referent_type: str
    first_sentence: int
    last_sentence: int
    # The mentions to blank, in the order of the text.
    gaps: list[str]
    flaws: list[str]
    penalty: int
    is_named: bool
    is_plural: bool
    standing: int


def _best_first(topics: list[Topic], uses: Counter[str]) -> list[Topic]:
    """Sound passages come first, then unused documents, then topics with a name, then main topics."""
    return sorted(topics, key=lambda t: (t.penalty, uses[t.document], not t.is_named, t.standing))


def choose(
    topics: list[Topic], wanted: Mapping[str, int], lists: int, random: np.random.Generator
) -> list[Topic]:
    """A document serves at most two topics, in different lists. A type that has too few gives those that it has."""
    shuffled = [topics[index] for index in random.permutation(len(topics))]
    available = Counter(topic.referent_type for topic in topics)
    chosen: list[Topic] = []
    for kind in sorted(wanted, key=lambda kind: (available[kind] - wanted[kind], kind)):
        uses = Counter(topic.document for topic in chosen)
        free = [t for t in shuffled if t.referent_type == kind and uses[t.document] < min(2, lists)]
        chosen += _best_first(free, uses)[: wanted[kind]]
    return chosen


def replacement(
    topics: list[Topic], kind: str, in_use: list[Topic], in_list: list[Topic], random: np.random.Generator
) -> Topic | None:
    uses, barred = Counter(topic.document for topic in in_use), {topic.document for topic in in_list}
    shuffled = [topics[index] for index in random.permutation(len(topics))]
    free = [
        t for t in shuffled if t.referent_type == kind and uses[t.document] < 2 and t.document not in barred
    ]
    return next(iter(_best_first(free, uses)), None)


def deal(topics: list[Topic], lists: int, random: np.random.Generator) -> list[list[Topic]]:
    """Lists that are as even as can be in each referent type, then in texts, then in gaps."""
    dealt: list[list[Topic]] = [[] for _ in range(lists)]
    uses = Counter(topic.document for topic in topics)
    for topic in sorted(topics, key=lambda t: (t.referent_type, -uses[t.document], -len(t.gaps))):
        loads = [
            (
                any(other.document == topic.document for other in hand),
                sum(other.referent_type == topic.referent_type for other in hand),
                len(hand),
                sum(len(other.gaps) for other in hand),
            )
            for hand in dealt
        ]
        dealt[loads.index(min(loads))].append(topic)
    return [[hand[index] for index in random.permutation(len(hand))] for hand in dealt]


@dataclass
class Draw:
    # By the name of the text in study_texts.
    topics: dict[str, Topic] = field(default_factory=dict)
    # Each a document and an entity.
    dropped_topics: list[list[str]] = field(default_factory=list)
    dropped_gaps: list[str] = field(default_factory=list)
    # The tags of what was dropped are never used again, so that an old page cannot fill a new gap.
    dropped_tags: list[str] = field(default_factory=list)
    earlier_designs: list[str] = field(default_factory=list)


def read_draw(store: Store, name: str) -> Draw | None:
    """None for a study made with --from, or by an earlier version."""
    if (draw := settings_of(store, name).get("draw")) is None:
        return None
    return Draw(**draw | {"topics": {text: Topic(**topic) for text, topic in draw["topics"].items()}})


def save_draw(store: Store, name: str, draw: Draw) -> None:
    save_setting(store, name, "draw", asdict(draw))


def check_has_no_answers(store: Store, name: str, advice: str) -> None:
    if sources := store.column("SELECT source FROM study_sources WHERE study = ?", [name]):
        raise RefvarError(f"{name} has collected answers, in {', '.join(sources)}. {advice}")
