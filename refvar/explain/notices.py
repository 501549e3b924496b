"""What a reader of an analysis must know."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

log = logging.getLogger("refvar")

MAX_NAMED = 6


def some_of(names: Sequence[str], separator: str = ", ") -> str:
    more = f"{separator}and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else ""
    return separator.join(names[:MAX_NAMED]) + more


@dataclass
class Notices:
    rows: list[dict[str, str | None]] = field(default_factory=list)

    def add(self, kind: str, message: str, outcome: str | None = None) -> None:
        """`outcome` names the two-way choice, unless the notice is about the whole analysis."""
        self.rows.append({"outcome": outcome, "kind": kind, "message": message})

    def warn(self) -> None:
        """A message that holds for several choices is given once."""
        outcomes: dict[str, list[str]] = {}
        for row in self.rows:
            outcomes.setdefault(str(row["message"]), []).extend([row["outcome"]] if row["outcome"] else [])
        for message, named in outcomes.items():
            log.warning("%s", f"{', '.join(named)}: {message}" if named else message)
