"""Chooses a study's topics and deals them into lists."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from refvar.errors import RefvarError

PAPER_REFERENTS = {"human": 20, "organisation": 10, "place": 10, "other": 10}


@dataclass(frozen=True)
class Topic:
    document: str
    entity: str
    referent_type: str
    gaps: int
    standing: int


def choose(
    topics: list[Topic], wanted: Mapping[str, int], lists: int, random: np.random.Generator
) -> list[Topic]:
    """Unused documents come first, then main topics. A document serves at most two topics, in different lists."""
    shuffled = [topics[index] for index in random.permutation(len(topics))]
    available = Counter(topic.referent_type for topic in topics)
    chosen: list[Topic] = []
    for kind in sorted(wanted, key=lambda kind: (available[kind] - wanted[kind], kind)):
        uses = Counter(topic.document for topic in chosen)
        free = [t for t in shuffled if t.referent_type == kind and uses[t.document] < min(2, lists)]
        if len(free) < wanted[kind]:
            have = ", ".join(f"{name}={available[name]}" for name in PAPER_REFERENTS)
            raise RefvarError(
                f"{wanted[kind]} texts about a referent of type {kind} are wanted, but {len(free)} are left. "
                f"The corpus has {have}. Ask for fewer with --referents, or lower --min-gaps."
            )
        chosen += sorted(free, key=lambda topic: (uses[topic.document], topic.standing))[: wanted[kind]]
    return chosen


def deal(topics: list[Topic], lists: int, random: np.random.Generator) -> list[list[Topic]]:
    """Lists that are as even as can be in each referent type, then in texts, then in gaps."""
    dealt: list[list[Topic]] = [[] for _ in range(lists)]
    uses = Counter(topic.document for topic in topics)
    for topic in sorted(topics, key=lambda t: (t.referent_type, -uses[t.document], -t.gaps)):
        loads = [
            (
                any(other.document == topic.document for other in hand),
                sum(other.referent_type == topic.referent_type for other in hand),
                len(hand),
                sum(other.gaps for other in hand),
            )
            for hand in dealt
        ]
        dealt[loads.index(min(loads))].append(topic)
    return [[hand[index] for index in random.permutation(len(hand))] for hand in dealt]
