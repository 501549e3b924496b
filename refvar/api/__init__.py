"""The Python API. Each verb imports its machinery when called, so that a plain query starts fast."""

from __future__ import annotations

from typing import TYPE_CHECKING

from refvar.api.explaining import Explaining
from refvar.api.labelling import Labelling
from refvar.api.predicting import Predicting
from refvar.api.querying import Target
from refvar.fetching import fetch

if TYPE_CHECKING:
    from refvar.study.api import Studies


class Database(Explaining, Predicting, Labelling):
    """A refvar database. The file is opened at first use, and created by the first verb that loads data."""

    fetch = staticmethod(fetch)

    @property
    def study(self) -> Studies:
        """The verbs for running a study: from design and page to import_answers, ask and review."""
        from refvar.study.api import Studies

        return Studies(self._session)


def connect(target: Target = None, *, read_only: bool = False, schema: str | None = None) -> Database:
    """The database at `target`: a path, `:memory:`, or your DuckDB connection.

    The default is $REFVAR_DB, then refvar.duckdb. The file is locked only during a call, and against readers only
    to write. `read_only` refuses every change, and keeps other programs from writing until `close`. In a
    connection, refvar keeps to a `schema` of its own, named refvar by default.
    """
    return Database(target, read_only=read_only, schema=schema)
