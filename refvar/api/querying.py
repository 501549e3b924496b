"""Opening the database, and asking it questions."""

from __future__ import annotations

import logging
import os
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeAlias

import duckdb

from refvar.api.callers_variables import among_callers_variables
from refvar.api.file_session import FileSession
from refvar.api.relations import taking_locks
from refvar.api.session import Result, Session
from refvar.errors import RefvarError
from refvar.resources import sql_text
from refvar.store.access import reading
from refvar.store.connection import Parameters, Store, literal, plain_errors, with_rows
from refvar.store.left_out import left_out_notices
from refvar.store.sources import source_names

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

log = logging.getLogger("refvar")
# DuckDB's advice is for `arrow`, not its caller, and would leave a statement such as INSERT without its count.
warnings.filterwarnings("ignore", "Arrow output on a DB-API result", module=__name__)

Target: TypeAlias = str | Path | duckdb.DuckDBPyConnection | None

DEFAULT_DATABASE = "refvar.duckdb"
VIEWS_OF_SHARES = re.compile(
    r"form_totals|category_counts|\w_distribution|\w_entropy|diffusion_matrix", re.IGNORECASE
)


def _executed(
    connection: duckdb.DuckDBPyConnection, text: str, parameters: Parameters
) -> duckdb.DuckDBPyConnection:
    return with_rows(among_callers_variables(connection.execute, text, parameters))


class Querying:
    def __init__(self, target: Target = None, *, read_only: bool = False, schema: str | None = None) -> None:
        self._target = target or os.environ.get("REFVAR_DB") or DEFAULT_DATABASE
        # By feature set and source, the notices of left-out forms that no query has prompted yet.
        self._unsaid: dict[str | None, dict[str, str]] = {}
        self._contents_checked: list[tuple] = []
        if isinstance(target, duckdb.DuckDBPyConnection) and read_only:
            raise RefvarError("read_only is for a path. Open your connection read-only instead.")
        if schema and not isinstance(target, duckdb.DuckDBPyConnection):
            raise RefvarError("schema is for a DuckDB connection; a file of refvar's own uses main.")
        if isinstance(self._target, duckdb.DuckDBPyConnection):
            self._session = Session(self._target, schema)
        elif self._target == ":memory:":
            self._session = Session()
        else:
            self._session = FileSession(Path(self._target).expanduser(), read_only)

    def _store(self, *, create: bool = False) -> Store:
        return self._session.store(create=create)

    def close(self) -> None:
        """End the connection, with its temporary tables and lazy relations, and release any lock that it keeps."""
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _say_what_is_left_out(self, query: str, features: str | None) -> None:
        """Once for each source: those that the query names, or all if it names none."""
        if not VIEWS_OF_SHARES.search(query):
            return
        with self._session.own_store() as store:
            if features is None and (written := re.search(r"features_(\w+)\"?\.", query)):
                features = written[1] if written[1] in store.feature_sets() else None
            # Another program may have loaded or replaced a source since the last query.
            contents = store.rows("SELECT source, fingerprint FROM source_records ORDER BY ALL")
            contents += store.rows("FROM feature_set_records ORDER BY name")
            if contents != self._contents_checked:
                self._unsaid, self._contents_checked = {}, contents
            if features not in self._unsaid:
                with store.using(features):
                    self._unsaid[features] = left_out_notices(store)
            if unsaid := self._unsaid[features]:
                named = [source for source in source_names(store) if literal(source) in query]
                for source in sorted(unsaid.keys() & (named or unsaid)):
                    log.warning("%s", unsaid.pop(source))

    def _run(
        self, query: str, features: str | None, fetch: Callable[[duckdb.DuckDBPyConnection, str], Result]
    ) -> Result:
        from refvar.store.qualifying import qualified

        def fetching(store: Store, text: str) -> Result:
            with plain_errors():
                return fetch(store.connection, text)

        self._say_what_is_left_out(query, features)
        return self._session.run(qualified(self._store(), query, features), fetching)

    @reading
    def sql(self, query: str, parameters: Parameters = None, *, features: str | None = None) -> pd.DataFrame:
        """Run `query`, which may name a DataFrame or Arrow table by its Python variable.

        `parameters` fill `?` from a list, or `$name` from a dictionary. With `features`, the views are that feature
        set's.
        """
        return self._run(
            query, features, lambda connection, text: _executed(connection, text, parameters).df()
        )

    @reading
    def arrow(self, query: str, parameters: Parameters = None, *, features: str | None = None) -> pa.Table:
        """As `sql`, with its `query`, `parameters` and `features`, giving an Arrow table."""
        return self._run(
            query, features, lambda connection, text: _executed(connection, text, parameters).to_arrow_table()
        )

    @reading
    def relation(
        self, query: str, parameters: Parameters = None, *, features: str | None = None
    ) -> duckdb.DuckDBPyRelation:
        """As `sql`, with its `query`, `parameters` and `features`, giving a lazy DuckDB relation.

        From then until `close`, other programs can read the file but not write to it.
        """
        relation = self._run(
            query,
            features,
            lambda connection, text: among_callers_variables(connection.sql, text, params=parameters),
        )
        if relation is None or not isinstance(self._session, FileSession):
            return relation
        self._session.keep_readable()
        return taking_locks(relation, self._session)

    @reading
    def views(self, name: str | None = None, *, features: str | None = None) -> pd.DataFrame:
        """The views with their descriptions; or, given a view's `name`, its columns. `features` names a feature set."""
        store = self._store()
        if features is not None:
            store.check_feature_set(features)
        if name is None:
            return store.frame(sql_text("api/views"), {"schema": store.schema_of(features)})
        columns = store.frame(sql_text("api/columns"), {"schema": store.schema_of(features), "name": name})
        if columns.empty:
            raise RefvarError(f"There is no view named {name!r}. `refvar views` lists them.")
        return columns
