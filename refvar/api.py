"""The Python API. Each verb imports its machinery when called, so that a plain query starts fast."""

from __future__ import annotations

import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING, Self

from refvar.errors import RefvarError
from refvar.fetching import fetch
from refvar.resources import sql_text
from refvar.store import opening
from refvar.store.connection import Parameters, Store
from refvar.vocabulary import BUILT_IN_SOURCES

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("refvar")

DEFAULT_DATABASE = "refvar.duckdb"
DEFAULT_REPORT_FOLDER = "refvar-report"


class Database:
    """A refvar database. The file is opened at first use, and created by the first verb that loads data."""

    fetch = staticmethod(fetch)

    def __init__(self, target: str | Path | None = None, *, read_only: bool = False) -> None:
        self._target = target or os.environ.get("REFVAR_DB") or DEFAULT_DATABASE
        self._read_only = read_only
        self._opened: Store | None = None

    def _store(self, *, create: bool = False) -> Store:
        if self._opened is None:
            if self._target == ":memory:":
                self._opened = opening.open_memory()
            else:
                path = Path(self._target).expanduser()
                self._opened = opening.open_file(path, read_only=self._read_only, create=create)
        return self._opened

    def close(self) -> None:
        """Release the file, so that other programs can write to it."""
        if self._opened is not None:
            self._opened.connection.close()
            self._opened = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def sql(self, query: str, parameters: Parameters = None) -> pd.DataFrame:
        """Run SQL. `parameters` fill `?` from a list, or `$name` from a dictionary."""
        return self._store().frame(query, parameters)

    def views(self, name: str | None = None) -> pd.DataFrame:
        """The views with their descriptions; or, given a view's name, its columns."""
        store = self._store()
        if name is None:
            return store.frame(sql_text("catalog/views"), {"schema": store.schema})
        columns = store.frame(sql_text("catalog/columns"), {"schema": store.schema, "name": name})
        if columns.empty:
            raise RefvarError(f"There is no view named {name!r}. `refvar views` lists them.")
        return columns

    def init(self, data: str | Path | None = None) -> pd.DataFrame:
        """Load the built-in sources, from the bundled tallies or the full data in the folder `data`."""
        from refvar.readers.built_in import load_built_in

        load_built_in(self._store(create=True), None if data is None else Path(data))
        return self.sql(
            "SELECT * FROM sources WHERE source IN $names ORDER BY list_position($names, source)",
            {"names": list(BUILT_IN_SOURCES)},
        )

    def reproduce(
        self,
        data: str | Path | None = None,
        out: str | Path = DEFAULT_REPORT_FOLDER,
        *,
        splits: int = 20,
        seed: int = 0,
        training: str = "auto",
    ) -> pd.DataFrame:
        """Run both papers, write `out`/report.html, and return the `reproduction` view."""
        from refvar.analysis.papers import run_papers
        from refvar.analysis.training import Settings
        from refvar.readers.built_in import equals_bundled_tallies
        from refvar.report.page import Page

        settings = Settings(splits, seed, training)
        Path(out).mkdir(parents=True, exist_ok=True)
        self.init(data)
        store = self._store()
        run_papers(store, settings)
        path = Page(store).write(
            "papers.html", Path(out) / "report.html", published=equals_bundled_tallies(store)
        )
        log.info("Wrote %s", path)
        return self.sql("SELECT * EXCLUDE (position, decimals) FROM reproduction")


def connect(target: str | Path | None = None, *, read_only: bool = False) -> Database:
    """The database at a path, or `:memory:`. The default is $REFVAR_DB, then refvar.duckdb."""
    return Database(target, read_only=read_only)
