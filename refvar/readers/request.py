"""What a user asks of a load, and what a reader offers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from refvar.db.connection import Store
from refvar.db.loading import Source


@dataclass(frozen=True)
class Request:
    """The arguments of `Database.load`."""

    name: str
    replace: bool = False
    reader: str | None = None
    kind: str | None = None
    corpus: str | None = None
    credit: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    sheet: str | None = None
    keep: Sequence[str] = ()
    skip_broken: bool = False
    forms: Sequence[str] = ()
    history: str = "all"
    encoding: str | None = None
    parse: str | None = None
    ends: str | None = None
    join: Sequence[str] = ()
    file_count: int = 0
    # With `skip_broken`, the reader adds one located message here for each document that it leaves out.
    skipped: list[str] = field(default_factory=list)

    def source(self) -> Source:
        settings: dict[str, Any] = {
            "reader": self.reader,
            "files": self.file_count,
            "keep": sorted(self.keep),
        }
        settings |= {"columns": dict(self.columns), "labels": dict(self.labels)}
        settings |= {"forms": list(self.forms), "history": self.history}
        chosen = {"encoding": self.encoding, "parse": self.parse, "ends": self.ends}
        settings |= {name: value for name, value in chosen.items() if value}
        return Source(
            self.name, credit=self.credit, settings=settings, forms=self.forms, history=self.history
        )


@dataclass(frozen=True)
class Reader:
    # Loads the files, and returns the names of the sources that it wrote.
    load: Callable[[Store, Sequence[Any], Request], list[str]]
    # Files with these endings are taken from a folder first, whatever they hold.
    endings: tuple[str, ...]
    # The fields of a Request that it heeds, of those that some reader would ignore.
    options: tuple[str, ...]
    # A pattern that, found in the opening of a file, marks it as this reader's. ^ and $ match at each line.
    signature: str | None = None
    # The files that it reads by itself, or passes over, when they lie beside its own. {stem} is its own file's.
    companions: tuple[str, ...] = ()
    # The reader whose format it adds to. Beside its own files, those are its own that lack the addition.
    extends: str | None = None
    # A pattern for its own annotation. A file that has it is never taken for one that only lacks an addition.
    annotation: str | None = None
