"""What a load tells the user about a corpus that it could read."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping

from refvar.readers.corpus.document import quoted

log = logging.getLogger("refvar")

EXAMPLES_SHOWN = 3


class Notices:
    """Counts each kind of notice and keeps a few examples, so that each is one line."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.examples: dict[str, list[str]] = defaultdict(list)
        self._advice: dict[str, str] = {}

    def add(self, what: str, example: str, advice: str = "") -> None:
        self.counts[what] += 1
        self._advice[what] = advice
        if self.counts[what] <= EXAMPLES_SHOWN:
            self.examples[what].append(example)

    def log(self) -> None:
        for what, number in self.counts.items():
            examples = "; ".join(self.examples[what]) + ("; ..." if number > EXAMPLES_SHOWN else "")
            notice = f"{what[0].upper()}{what[1:]}: {number:,} ({examples}). {self._advice[what]}"
            log.warning("%s", notice.rstrip())


def placeholder_among(types: set[str], known: Mapping[str, str | None]) -> str | None:
    """The one entity type that there is, unless its meaning is known."""
    return next((name for name in types if len(types) == 1 and name.lower() not in known), None)


def explain_animacy(types: set[str], known: Mapping[str, str | None]) -> None:
    by_nouns = "so animacy is unknown unless a chain's nouns are named entities or have the feature Animacy"
    if not types:
        log.warning("There are no entity types, %s.", by_nouns)
    elif placeholder := placeholder_among(types, known):
        log.warning("The one entity type, %s, says nothing, %s.", quoted(placeholder), by_nouns)
    elif len(types) > 1 and "human" not in (known.get(name.lower()) for name in types):
        listed = ", ".join(map(quoted, sorted(types)[:EXAMPLES_SHOWN]))
        log.warning("No entity type is person or PER (they include %s), so no typed chain is human.", listed)
