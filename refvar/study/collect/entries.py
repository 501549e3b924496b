"""What the readers of participants' answers share."""

import logging
import re
import time
from calendar import timegm
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from refvar.columns import MISSING

log = logging.getLogger("refvar")

DETAILS = ("age", "gender", "proficiency")
CHOICES = {
    "gender": ("female", "male", "other"),
    "proficiency": ("native", "fluent", "intermediate", "basic"),
}
GAP_LIKE = re.compile(r"(t\d+|\d+|\w+_wsj\d+)_\d+")
# A link's unfilled placeholder, such as {{%PROLIFIC_PID%}} or [id], or a program's word for nothing.
# The pages use this pattern too.
NO_ID = rf"[{{\[<%$]|^({'|'.join(map(re.escape, MISSING))}|none|null|undefined|prolific_pid)$"
MTURK_TIME = "%a %b %d %H:%M:%S %Y"

Row = dict[str, str]


@dataclass(frozen=True)
class Entry:
    """One person's go at a list, with the ids that the file gave. `answers` is keyed by gap name."""

    place: str
    id: str
    participant: str
    answers: dict[str, str]
    details: dict[str, str]
    excluded: str | None = None
    design: str | None = None
    # A platform's row changes as it is completed or reviewed. A page's file does not.
    is_final: bool = False
    # Only a page's file names its study.
    study: str | None = None
    # As the file has it.
    finished_at: str = ""
    # On MTurk, each list is a task of its own, and a worker may take several.
    is_only_list: bool = True
    # A copy that DataPipe made of a page's file.
    is_derived: bool = False

    @property
    def finished_second(self) -> int | None:
        """None for a date that a spreadsheet has respelt, whose day and month could be either way round."""
        with suppress(ValueError):
            return timegm(datetime.fromisoformat(self.finished_at).utctimetuple())
        with suppress(ValueError):
            return timegm(time.strptime(re.sub(" P[SD]T ", " ", self.finished_at), MTURK_TIME))
        return None


@dataclass(frozen=True)
class Export:
    """A platform's table: each row with its place, and each column's heading as the file spells it."""

    path: Path
    rows: list[tuple[str, Row]]
    headings: Mapping[str, str]

    def warn_of_unread(self, columns: Iterable[str], empty: str) -> None:
        filled = [
            name for name in columns if any(row.get(name, "") not in ("", empty) for _, row in self.rows)
        ]
        if filled:
            log.warning(
                "%s: these filled columns were not read as gaps: %s. If one is a gap, give it the gap's name.",
                self.path,
                ", ".join(self.headings.get(name) or name or "(no heading)" for name in filled),
            )


def is_gap_like(name: str, gap_names: Collection[str]) -> bool:
    return name in gap_names or bool(GAP_LIKE.fullmatch(name))


def given_id(text: str) -> str:
    """'' for what would make everyone one person."""
    return "" if re.search(NO_ID, text.strip(), re.IGNORECASE) else text.strip()


def detail(fields: Row, *names: str) -> str:
    """A plain field, or the ticked one of a group of radio buttons such as gender.female."""
    for name in names:
        ticked = (f for f, value in fields.items() if f.startswith(f"{name}_") and value.lower() == "true")
        if value := fields.get(name, "").replace("{}", "") or next(ticked, "").removeprefix(f"{name}_"):
            return value
    return ""
