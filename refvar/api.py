"""The Python API. Each verb imports its machinery when called, so that a plain query starts fast."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import duckdb

from refvar import opening
from refvar.arguments import listed
from refvar.errors import RefvarError, check_choice
from refvar.fetching import fetch
from refvar.resources import sql_text
from refvar.store.connection import Parameters, Store, plain_errors
from refvar.vocabulary import BUILT_IN_SOURCES, FEATURES

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from refvar.study.api import Studies

log = logging.getLogger("refvar")

Target: TypeAlias = str | Path | duckdb.DuckDBPyConnection | None

DEFAULT_DATABASE = "refvar.duckdb"
DEFAULT_REPORT_FOLDER = "refvar-report"


class Database:
    """A refvar database. The file is opened at first use, and created by the first verb that loads data."""

    fetch = staticmethod(fetch)

    def __init__(self, target: Target = None, *, read_only: bool = False, schema: str | None = None) -> None:
        self._target = target or os.environ.get("REFVAR_DB") or DEFAULT_DATABASE
        self._read_only, self._schema = read_only, schema
        self._opened: Store | None = None
        if isinstance(target, duckdb.DuckDBPyConnection) and read_only:
            raise RefvarError("read_only is for a path. Open your connection read-only instead.")
        if schema and not isinstance(target, duckdb.DuckDBPyConnection):
            raise RefvarError("schema is for a DuckDB connection; a file of refvar's own uses main.")

    def _store(self, *, create: bool = False) -> Store:
        if self._opened is None:
            if isinstance(self._target, duckdb.DuckDBPyConnection):
                self._opened = opening.open_within(self._target, self._schema, create=create)
            elif self._target == ":memory:":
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

    @property
    def study(self) -> Studies:
        """The verbs for running a study: design, page, import_answers, ask, label and review."""
        from refvar.study.api import Studies

        return Studies(self._store)

    @contextmanager
    def _querying(self, query: str, features: str | None) -> Iterator[tuple[Store, str]]:
        """The user's side of the connection, where their tables and DataFrames are, and the query to run there."""
        from refvar.store.qualifying import qualified

        store = self._store()
        theirs = Store(self._target) if isinstance(self._target, duckdb.DuckDBPyConnection) else store
        with theirs.seeing_callers_variables():
            yield theirs, qualified(store, query, features)

    def sql(self, query: str, parameters: Parameters = None, *, features: str | None = None) -> pd.DataFrame:
        """Run SQL. `parameters` fill `?` from a list, or `$name` from a dictionary.

        The query may name a DataFrame or Arrow table by its Python variable.
        """
        with self._querying(query, features) as (store, text):
            return store.frame(text, parameters)

    def arrow(self, query: str, parameters: Parameters = None, *, features: str | None = None) -> pa.Table:
        """As `sql`, giving an Arrow table."""
        with self._querying(query, features) as (store, text), plain_errors():
            return store.connection.execute(text, parameters).to_arrow_table()

    def relation(
        self, query: str, parameters: Parameters = None, *, features: str | None = None
    ) -> duckdb.DuckDBPyRelation:
        """As `sql`, giving a lazy DuckDB relation."""
        with self._querying(query, features) as (store, text), plain_errors():
            return store.connection.sql(text, params=parameters)

    def views(self, name: str | None = None, *, features: str | None = None) -> pd.DataFrame:
        """The views with their descriptions; or, given a view's name, its columns."""
        store = self._store()
        if features is not None:
            store.check_feature_set(features)
        if name is None:
            return store.frame(sql_text("api/views"), {"schema": store.schema_of(features)})
        columns = store.frame(sql_text("api/columns"), {"schema": store.schema_of(features), "name": name})
        if columns.empty:
            raise RefvarError(f"There is no view named {name!r}. `refvar views` lists them.")
        return columns

    def init(self, data: str | Path | None = None) -> pd.DataFrame:
        """Load the built-in sources, from the bundled tallies or the full data in the folder `data`."""
        from refvar.readers.built_in.sources import load_built_in

        load_built_in(self._store(create=True), None if data is None else Path(data))
        return self._store().frame(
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
        from refvar.analysis.papers.reproduction import run_papers
        from refvar.analysis.papers.training import Settings
        from refvar.report.papers import write_papers_report

        settings = Settings(splits, seed, training)
        Path(out).mkdir(parents=True, exist_ok=True)
        self.init(data)
        store = self._store()
        run_papers(store, settings)
        path = write_papers_report(store, Path(out) / "report.html", seed)
        log.info("Wrote %s", path)
        return self._store().frame("SELECT * EXCLUDE (position, decimals) FROM reproduction")

    def load(
        self,
        data: str | Path | Sequence[str | Path] | pd.DataFrame,
        name: str,
        *,
        replace: bool = False,
        reader: str | None = None,
        columns: Mapping[str, str] | None = None,
        labels: Mapping[str, str] | None = None,
        sheet: str | None = None,
        kind: str | None = None,
        corpus: str | None = None,
        keep: Sequence[str] = (),
        skip_broken: bool = False,
        credit: str | None = None,
    ) -> pd.DataFrame:
        """Load files, folders or a DataFrame as the source `name`, and return what was kept and excluded.

        `columns` maps our column names to yours, and `labels` maps your labels to ours.
        """
        import pandas as pd

        from refvar.readers.user_sources import Request, load_source

        request = Request(
            name,
            replace,
            reader,
            kind,
            corpus,
            credit,
            columns or {},
            labels or {},
            sheet,
            listed(keep),
            skip_broken,
        )
        inputs = (
            data if isinstance(data, pd.DataFrame) else [Path(path).expanduser() for path in listed(data)]
        )
        return load_source(self._store(create=True), inputs, request)

    def drop(self, *names: str) -> None:
        """Delete sources, and the results that were computed from them."""
        from refvar.readers.user_sources import drop_sources

        drop_sources(self._store(), names)

    def features(self) -> pd.DataFrame:
        """The feature sets."""
        return self._store().frame(
            "SELECT name, definition AS features, inventory AS forms FROM feature_set_records ORDER BY 1"
        )

    def add_features(
        self, name: str, by: str | Sequence[str] | None = None, *, forms: str = "three", replace: bool = False
    ) -> pd.DataFrame:
        """Define a feature set by SQL expressions, and return each source's size under it."""
        from refvar.featuresets.stored import add_feature_set

        add_feature_set(
            self._store(), name, ", ".join(FEATURES if by is None else listed(by)), forms, replace
        )
        with self._store().using(name) as store:
            return store.frame(sql_text("featuresets/summary"))

    def drop_features(self, name: str) -> None:
        from refvar.featuresets.stored import drop_feature_set

        drop_feature_set(self._store(), name)

    def compare(
        self,
        a: str,
        b: str,
        *,
        where_a: str | None = None,
        where_b: str | None = None,
        min_count: int = 1,
        summary: bool = False,
        features: str | None = None,
        seed: int = 0,
    ) -> pd.DataFrame:
        """JSD by category, with the means in `.attrs["summary"]`; or, with `summary`, the means alone."""
        from refvar.analysis.comparison import Side, compare

        with self._store().using(features) as store:
            found = compare(store, Side(a, where_a), Side(b, where_b), min_count, seed)
        found.categories.attrs["summary"] = found.summary.to_dict("records")
        return found.summary if summary else found.categories

    def train(
        self,
        source: str,
        *,
        split_by: str = "mention",
        against: str | None = None,
        splits: int = 20,
        training: str = "auto",
        features: str | None = None,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Run and store the 2022 evaluation, and return each predictor's JSD over the splits."""
        from refvar.analysis.papers.runs import store_training
        from refvar.analysis.papers.training import Settings

        with self._store().using(features) as store:
            run = store_training(store, source, against, Settings(splits, seed, training, split_by))
        return self._store().frame(sql_text("analysis/training_scores"), {"run": run})

    def evaluate(
        self,
        *predictors: Any,
        against: str,
        show: str = "leaderboard",
        partial: bool = False,
        top: int = 10,
        resamples: int = 10_000,
        features: str | None = None,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Score files, sources, DataFrames or classifiers; a dictionary of them gives them names.

        `show` is leaderboard, tests, breakdown, worst (the `top` of each predictor) or slots.
        """
        from refvar.analysis.scoring.leaderboard import TABLES, Scoring

        check_choice("table", show, TABLES)
        given = [
            one for group in predictors for one in (group if isinstance(group, list | tuple) else [group])
        ]
        with self._store().using(features) as store:
            scoring = Scoring(
                store,
                given,
                against,
                by_mention=show in ("worst", "slots"),
                partial=partial,
                resamples=resamples,
                seed=seed,
            )
            return scoring.slots(top) if show == "worst" else getattr(scoring, show)()

    def predict(
        self,
        source: str,
        learn_from: str,
        *,
        using: str | None = None,
        blind: bool = False,
        model: str = "best",
        features: str | None = None,
        seed: int = 0,
    ) -> pd.DataFrame:
        """The distribution that people would produce in each slot or mention of `source`."""
        from refvar.analysis.prediction.predicting import predict

        with self._store().using(features) as store:
            return predict(store, source, learn_from, using=using, blind=blind, model=model, seed=seed)

    def intervals(self, source: str, *, features: str | None = None) -> pd.DataFrame:
        """Each category's distribution with 95% Dirichlet intervals, and shrunk toward coarser categories."""
        from refvar.analysis.precision import intervals

        with self._store().using(features) as store:
            return intervals(store, source)

    def curve(
        self, source: str, sizes: Sequence[int] = (), *, features: str | None = None, seed: int = 0
    ) -> pd.DataFrame:
        """JSD against the number of mentions in a corpus, or of participants a slot in an experiment."""
        from refvar.analysis.precision import size_curve

        with self._store().using(features) as store:
            return size_curve(store, source, list(sizes), seed)

    def report(
        self,
        *sources: str,
        out: str | Path = DEFAULT_REPORT_FOLDER,
        template: str | Path | None = None,
        parameters: Mapping[str, Any] | None = None,
        output: str | Path | None = None,
        splits: int | None = None,
        features: str | None = None,
        seed: int = 0,
    ) -> Path:
        """Write a report on the sources (all of them by default), and return its path.

        With `template`, render that Jinja2 file with `parameters`. `output` names the file in place of `out`.
        """
        from refvar.report.scripted import write_scripted_report
        from refvar.report.sources import write_source_report
        from refvar.store.sources import source_names

        with self._store().using(features) as store:
            names = [name for given in sources for name in listed(given)] or source_names(store)
            path = Path(output) if output else None
            if template is not None and splits is None:
                return write_scripted_report(
                    store, Path(template), names, parameters or {}, Path(out), path, seed
                )
            if template is not None or parameters or (path and path.suffix != ".html"):
                raise RefvarError(
                    "--param and other endings than .html need --template, and --splits does not go with it."
                )
            return write_source_report(store, names, path or Path(out) / "report.html", splits, seed)

    def export_sql(
        self,
        view: str | None = None,
        *,
        dialect: str = "duckdb",
        features: str | None = None,
        schema: str | None = None,
        tables: Mapping[str, str] | None = None,
        mentions: str | None = None,
        columns: str | Sequence[str] | Mapping[str, str] | None = None,
        labels: Mapping[str, str] | None = None,
        name: str | None = None,
    ) -> str:
        """A view as one self-contained query; or, without a view, a script with every table and view.

        It reads refvar's tables, your `tables` laid out like them, or your plain table of `mentions`,
        which `columns`, `labels` and `name` describe. Only `features` needs a database.
        """
        from refvar.export.sql import export_sql

        try:
            store = self._store()
        except RefvarError:
            has_file = isinstance(self._target, str | Path) and Path(self._target).expanduser().exists()
            if has_file or features is not None:
                raise
            store = opening.open_memory()
        return export_sql(store, view, dialect, features, schema, tables, mentions, columns, labels, name)

    def export(self, folder: str | Path, *, replace: bool = False) -> pd.DataFrame:
        """Write the tables as Parquet files, without a study's private columns, and list them."""
        from refvar.export.parquet import export_parquet

        return export_parquet(self._store(), Path(folder).expanduser(), replace)


def connect(target: Target = None, *, read_only: bool = False, schema: str | None = None) -> Database:
    """The database at a path, in `:memory:`, or inside your DuckDB connection.

    The default is $REFVAR_DB, then refvar.duckdb.
    In a connection, refvar keeps to a `schema` of its own, named refvar by default.
    """
    return Database(target, read_only=read_only, schema=schema)
