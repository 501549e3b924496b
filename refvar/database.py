"""The Python API. The commands and the manual's reference are made from these signatures and docstrings.

Each verb imports its machinery when it is called, so that a plain query starts fast.
"""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import duckdb

from refvar.arguments import comma_separated, listed, names_in
from refvar.columns import BUILT_IN_SOURCES, FEATURES, STANDARD_INVENTORY
from refvar.db.connection import Parameters, Store
from refvar.db.fetching import fetch_arrow, fetch_frame, fetch_relation, is_empty
from refvar.db.notices import QueryNotices, check_is_labelled, warn_of_automatic_annotation, warn_of_left_out
from refvar.db.query_help import warn_of_absent_values, with_nearest_names
from refvar.db.sources import kind_of, source_names
from refvar.errors import RefvarError, check_at_least, check_choice
from refvar.files.outputs import check_output, guarded
from refvar.readers.fetching import fetch
from refvar.resources import sql_text
from refvar.session import Fetch, Result, Session, open_memory
from refvar.study.verbs import Studies

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from refvar.explain.data import Data
    from refvar.files.tables import ArrowStream
    from refvar.predictor import Predictor

log = logging.getLogger("refvar")

ModelData: TypeAlias = "str | Path | Sequence[str | Path] | pd.DataFrame | ArrowStream"
Target: TypeAlias = str | Path | duckdb.DuckDBPyConnection | None

DEFAULT_DATABASE = "refvar.duckdb"
DEFAULT_REPORT_FOLDER = "refvar-report"
DEFAULT_MEASURES = "jsd, squared_error"
EXPLAIN_TABLES = (
    *(
        "coefficients",
        "tests",
        "groups",
        "correlations",
        "members",
        "fit",
        "collinearity",
        "weights",
        "effects",
    ),
    *("pairs", "comparison", "side_by_side", "notices"),
)


def connect(target: Target = None, *, read_only: bool = False, schema: str | None = None) -> Database:
    """Give the database, which is opened for each call and created by the first that loads data.

    Args:
        target: A path, `:memory:`, or your DuckDB connection. Default: $REFVAR_DB, or else refvar.duckdb.
        read_only: Refuse every change. A file from an earlier release is then read from a temporary copy.
        schema: In your own connection, the schema that refvar keeps to. Default: refvar.
    """
    return Database(target, read_only=read_only, schema=schema)


class Database:
    """A refvar database, from `refvar.connect`."""

    fetch = staticmethod(fetch)

    def __init__(self, target: Target = None, *, read_only: bool = False, schema: str | None = None) -> None:
        self._session = Session(target or os.environ.get("REFVAR_DB") or DEFAULT_DATABASE, read_only, schema)
        self._notices = QueryNotices()
        self.study = Studies(self._session)

    def close(self) -> None:
        """End the connection, with its temporary tables, settings and lazy relations."""
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _analysing(
        self,
        features: str | None,
        *sources: str,
        write: bool = False,
        own_forms: bool = True,
        seed: int = 0,
        counts: bool = True,
    ) -> Iterator[Store]:
        """Models and templates are written for the standard forms, so for them `own_forms` is False."""
        from refvar.features.own_forms import feature_set_for

        check_at_least("The seed", seed, 0)
        with self._session.open(write=write) as store:
            if counts:
                check_is_labelled(store, *sources)
            chosen = feature_set_for(store, sources if own_forms else ()) if features is None else features
            with store.using(chosen, unasked=features is None):
                warn_of_left_out(store, sources)
                warn_of_automatic_annotation(store, sources)
                yield store

    @contextmanager
    def _modelling(
        self,
        given: ModelData,
        formula: str | None,
        where: str | None,
        features: str | None,
        sheet: str | None,
        encoding: str | None,
        write: bool = False,
    ) -> Iterator[Data]:
        """Sources or files. A name that is both means the source."""
        from refvar.explain.data import Files, Sources, sources_or_files

        with ExitStack() as opened:
            store = (
                opened.enter_context(self._session.open(write=write))
                if self._session.has_database()
                else None
            )
            sources, files = sources_or_files(given, source_names(store) if store else [])
            if sources:
                yield Sources(
                    opened.enter_context(self._analysing(features, *sources, write=write)), sources, where
                )
                return
            if features is not None:
                raise RefvarError(
                    "A feature set is for loaded sources. A file's columns are taken as they stand."
                )
            if store is None:
                store = (
                    opened.enter_context(self._session.open(create=True))
                    if write
                    else Store(duckdb.connect())
                )
            yield Files(store, files, formula, where, sheet, encoding)

    def _source_names(self) -> list[str]:
        if not self._session.has_database():
            return []
        with self._session.open() as store:
            return source_names(store)

    def _run(self, query: str, parameters: Parameters, features: str | None, fetch: Fetch[Result]) -> Result:
        with self._session.open() as store:
            self._notices.warn(store, query, features or store.feature_set)
            text = query
            if features is not None or store.schema != "main":
                from refvar.db.qualifying import qualified

                text = qualified(store, query, features)
            # Not `store`, since a statement that writes opens the file again.
            try:
                result = self._session.run(text, parameters, fetch)
            except RefvarError as error:
                with self._session.open() as store:
                    raise with_nearest_names(store, error, features) from error.__cause__
            if is_empty(result):
                with self._session.open() as store:
                    warn_of_absent_values(store, query, parameters, features)
            return result

    def sql(self, query: str, parameters: Parameters = None, *, features: str | None = None) -> pd.DataFrame:
        """Run SQL.

        Args:
            query: The SQL. It may name a DataFrame or an Arrow table by its Python variable.
            parameters: A list to fill each `?`, or a dictionary to fill each `$name`.
            features: The feature set whose views the query names.
        """
        return self._run(query, parameters, features, fetch_frame)

    def arrow(self, query: str, parameters: Parameters = None, *, features: str | None = None) -> pa.Table:
        """Run SQL, and give an Arrow table.

        Args:
            query: As in `sql`.
            parameters: As in `sql`.
            features: As in `sql`.
        """
        return self._run(query, parameters, features, fetch_arrow)

    def relation(
        self, query: str, parameters: Parameters = None, *, features: str | None = None
    ) -> duckdb.DuckDBPyRelation:
        """Give a lazy DuckDB relation. The file then stays open until `close`.

        Args:
            query: As in `sql`.
            parameters: As in `sql`.
            features: As in `sql`.
        """
        self._session.keep_open()
        return self._run(query, parameters, features, fetch_relation)

    def views(self, name: str | None = None, *, features: str | None = None) -> pd.DataFrame:
        """List the views, or one view's columns.

        Args:
            name: A view, to list its columns.
            features: A feature set.
        """
        with self._session.open() as store, store.using(features):
            schema = {"schema": store.schema_of(features)}
            if name is None:
                return store.frame(sql_text("database/views"), schema)
            columns = store.frame(sql_text("database/columns"), schema | {"name": name})
        if columns.empty:
            raise RefvarError(f"There is no view named {name!r}. `refvar views` lists them.")
        return columns

    def init(self, data: str | Path | None = None) -> pd.DataFrame:
        """Load the built-in sources, without training anything.

        Args:
            data: The folder with the full data, from `refvar fetch papers`. Default: the bundled tallies.
        """
        from refvar.readers.built_in import load_built_in

        with self._session.open(create=True) as store:
            load_built_in(store, None if data is None else Path(data))
            return store.frame(
                "SELECT * FROM sources WHERE source IN $names ORDER BY list_position($names, source)",
                {"names": list(BUILT_IN_SOURCES)},
            )

    def load(
        self,
        data: str | Path | Sequence[str | Path] | pd.DataFrame | ArrowStream,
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
        forms: str | Sequence[str] | None = None,
        history: str = "all",
        encoding: str | None = None,
        parse: str | Path | None = None,
        ends: str | None = None,
        join: Sequence[str] = (),
    ) -> pd.DataFrame:
        """Load a corpus, a table of counts or an experiment, and say what was kept and excluded.

        Args:
            data: Files or folders of one format, gzipped or not. In Python, also a pandas, Polars or Arrow table.
            name: The name of the new source.
            replace: Replace a source of that name.
            reader: The format, such as conllu or table, if the files do not show it.
            columns: Your heading for one of refvar's columns, as in form=RefType.
            labels: refvar's label for one of yours, as in NP=description.
            sheet: The workbook's sheet.
            kind: For an experiment: human (the default) or llm.
            corpus: For an experiment: the corpus that its slots came from.
            keep: For an annotated corpus: an exclusion to switch off, such as singleton.
            skip_broken: Leave out and list broken documents.
            credit: Who made the data, for reports.
            forms: Labels to accept as forms, such as 'zero, clitic, overt'.
            history: Which mentions are antecedents: all, or kept (the papers' rule).
            encoding: That of the text files, such as windows-1252. Default: utf-8.
            parse: A spaCy pipeline, by name or folder, for the tags, trees and sentence breaks that the files lack.
            ends: For jsonlines that do not show it: whether a span's end is inclusive or exclusive.
            join: Add the columns of a file or sheet by a key, as in speakers.csv:speaker.
        """
        from refvar.db.forms import declared_labels
        from refvar.files.tables import in_memory, paths_of
        from refvar.readers.loading import load_source
        from refvar.readers.request import Request

        inputs = paths_of(data) if (table := in_memory(data)) is None else table
        with self._session.open(create=True) as store:
            request = Request(
                name=name,
                replace=replace,
                reader=reader,
                kind=kind,
                corpus=corpus,
                credit=credit,
                join=listed(join),
                columns=columns or {},
                labels=labels or {},
                sheet=sheet,
                keep=names_in(keep),
                skip_broken=skip_broken,
                forms=declared_labels(store, comma_separated(forms)),
                history=history,
                encoding=encoding,
                parse=None if parse is None else str(parse),
                ends=ends,
            )
            return load_source(store, inputs, request)

    def drop(self, *names: str, erase: bool = False, runs: Sequence[str] = ()) -> None:
        """Delete sources, and the results that were computed from them.

        Args:
            names: The sources.
            erase: Also delete their corrections, and what a study has collected. Otherwise those can come back.
            runs: A stored run to delete. One from `evaluate --save` goes only in this way.
        """
        from refvar.db.results import drop_runs
        from refvar.readers.loading import drop_sources

        with self._session.open(write=True) as store:
            with store.transaction():
                drop_runs(store, listed(runs))
                if names or not runs:
                    drop_sources(store, names, erase)
            if erase:
                self._session.rewrite_file()

    def features(self) -> pd.DataFrame:
        """List the feature sets, each with its forms and its condition."""
        with self._session.open() as store:
            return store.frame(
                "SELECT name, definition AS features, inventory AS forms, condition"
                " FROM feature_set_records ORDER BY 1"
            )

    def add_features(
        self,
        name: str,
        by: str | Sequence[str] | None = None,
        *,
        forms: str | Sequence[str] = STANDARD_INVENTORY,
        where: str | None = None,
        replace: bool = False,
    ) -> pd.DataFrame:
        """Define a feature set, whose views go in the schema features_NAME, and give each source's size under it.

        Args:
            name: The name of the set.
            by: The features in SQL, such as 'genre, word_distance > 20 AS far'. Default: the standard five.
            forms: three, two, five, or your own, such as 'zero, pronoun, lexical = name + description'.
            where: An SQL condition on the mentions and slots that count. It changes no antecedent.
            replace: Replace a set of that name.
        """
        from refvar.features.installing import add_feature_set

        definition = ", ".join(FEATURES if by is None else listed(by))
        with self._session.open(write=True) as store:
            add_feature_set(store, name, definition, ", ".join(listed(forms)), where, replace)
            with store.using(name):
                summary = store.frame(sql_text("features/summary"))
                warn_of_left_out(store, (one for one in summary["source"] if one not in BUILT_IN_SOURCES))
        if summary.empty:
            log.warning("No source has anything that %s counts.", name)
        return summary

    def drop_features(self, name: str) -> None:
        """Delete a feature set, and the results that were computed with it.

        Args:
            name: The name of the set.
        """
        from refvar.features.installing import drop_feature_set

        with self._session.open(write=True) as store:
            drop_feature_set(store, name)

    def suggest_features(
        self, source: str, candidates: str | Sequence[str] | None = None, *, features: str | None = None
    ) -> pd.DataFrame:
        """Search for the features that best predict the form, and say what each adds.

        `.attrs` has the chosen definitions as "by", and the `refvar features add` line as "command".

        Args:
            source: The source.
            candidates: The features to try, in SQL. Default: every column that does not give the form away.
            features: The feature set whose forms and condition count.
        """
        from refvar.explain.suggesting import suggest_features

        with self._analysing(features, source) as store:
            return suggest_features(store, source, comma_separated(candidates))

    @guarded
    def reproduce(
        self,
        data: str | Path | None = None,
        out: str | Path = DEFAULT_REPORT_FOLDER,
        *,
        splits: int = 20,
        seed: int = 0,
        training: str = "auto",
    ) -> pd.DataFrame:
        """Reproduce both papers, write the report, and say what was found.

        The result is the `reproduction` view. `.attrs["findings"]` has the sentences that open the report.

        Args:
            data: The folder with the full data, from `refvar fetch papers`. Default: the bundled tallies.
            out: The folder for the report, its figures and tables.
            splits: The number of random 50/50 splits.
            seed: The random seed.
            training: auto, counts, rows, or literal (rows, with CatBoost's own encoding).
        """
        from refvar.papers.reproduction import LEADERBOARD_RUN, RUN, run_papers
        from refvar.papers.training import Settings
        from refvar.readers.built_in import equals_bundled_tallies
        from refvar.report.findings import opening_sentences
        from refvar.report.page import Page

        settings, path = Settings(splits, seed, training, "mention"), Path(out).expanduser() / "report.html"
        check_output(path)
        with self._session.open(create=True) as store:
            self.init(data)
            run_papers(store, settings)
            published = equals_bundled_tallies(store)
            opening = opening_sentences(store, RUN, published)
            page = Page(store)
            text = page.render(
                "refvar/papers.html",
                run=RUN,
                leaderboard=LEADERBOARD_RUN,
                opening=opening,
                published=published,
            )
            log.info("Wrote %s", page.save(text, path, "reproduction"))
            figures = store.frame("SELECT * EXCLUDE (position, decimals) FROM reproduction")
        figures.attrs["findings"] = opening
        return figures

    def compare(
        self,
        a: str,
        b: str,
        *,
        where_a: str | None = None,
        where_b: str | None = None,
        min_count: int = 1,
        summary: bool = False,
        rate: str | None = None,
        features: str | None = None,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Compare two sources, or parts of them, category by category.

        The means are in `.attrs["summary"]`.

        Args:
            a: A source.
            b: Another source, or the same.
            where_a: An SQL condition on A, such as "genre = 'news'".
            where_b: An SQL condition on B.
            min_count: Compare the categories that have this many on each side.
            summary: Give the means alone.
            rate: Compare the rate of this yes-or-no column or condition instead, such as repeats_wording.
            features: A feature set.
            seed: The random seed.
        """
        from refvar.compare.common_ground import Side
        from refvar.compare.comparison import compare

        with self._analysing(features, a, b, seed=seed) as store:
            if rate is not None:
                from refvar.compare.rates import compare_rates

                return compare_rates(store, Side(a, where_a), Side(b, where_b), rate)
            found = compare(store, Side(a, where_a), Side(b, where_b), min_count, seed)
        found.categories.attrs["summary"] = found.summary.to_dict("records")
        return found.summary if summary else found.categories

    def table(
        self, *sources: str, by: str | Sequence[str], where: str | None = None, features: str | None = None
    ) -> pd.DataFrame:
        """Cross-tabulate the forms by one or two columns, with counts, percentages and totals.

        Args:
            sources: The sources.
            by: One or two columns or SQL expressions, such as 'grammatical_role, word_distance > 20 AS far'.
            where: An SQL condition on the rows.
            features: A feature set.
        """
        from refvar.look.cross_table import cross_table

        with self._analysing(features, *sources) as store:
            return cross_table(store, list(sources), ", ".join(listed(by)), where)

    @guarded
    def show(
        self,
        source: str,
        *,
        where: str | None = None,
        entity: str | None = None,
        context: int = 1,
        limit: int | None = None,
        out: str | Path | None = None,
        features: str | None = None,
    ) -> pd.DataFrame:
        """Show mentions in their context, as [[mention]] after its {antecedent}, or one referent's chain.

        `.attrs` has the passages as "text", and the number of mentions that were "found".

        Args:
            source: The source.
            where: An SQL condition on the mentions.
            entity: A referent, by its id or by the words of any of its mentions.
            context: How many sentences to show on each side.
            limit: The most mentions to show. Default: 50, or 1,000 of a chain.
            out: A web page to write: an .html file, or a folder for show.html.
            features: A feature set.
        """
        from refvar.look.concordance import concordance

        with self._analysing(features, source, counts=False) as store:
            limit = (50 if entity is None else 1_000) if limit is None else limit
            found = concordance(store, source, where, entity, context, limit)
            if out:
                from refvar.report.page import write_concordance

                write_concordance(store, source, where, found, Path(out).expanduser())
        text = "".join(f"{passage.heading}\n{passage}\n\n" for passage in found.passages)
        found.table.attrs = {"text": text, "found": found.found}
        return found.table

    @guarded
    def explain(
        self,
        source: ModelData,
        formula: str | None = None,
        *,
        where: str | None = None,
        show: str | None = None,
        pairs: Sequence[str] = (),
        against: str | None = None,
        reference: Mapping[str, str] | None = None,
        levels: Mapping[str, str | Sequence[str]] | None = None,
        labels: Mapping[str, str] | None = None,
        contrasts: str | None = None,
        name: str | None = None,
        out: str | Path | None = None,
        glmer: str | Path | None = None,
        features: str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
    ) -> pd.DataFrame:
        """Fit and store a mixed-effects logistic regression: which features condition the form, and how strongly.

        `.attrs` has the stored "run", the "formula", and a journal's table as "latex".

        Args:
            source: Sources, or table files that need no load. Several are pooled. In Python, also a table.
            formula: As in lme4: 'pronoun ~ animacy + (1 | document)'. Default: the known features and natural groups.
            where: An SQL condition on the rows.
            show: coefficients, tests, groups, correlations, members, fit, collinearity, weights, effects and more.
            pairs: Contrast the values of a factor: 'a', or 'b | a' within each value of a.
            against: A nested model to test against: its formula, or its stored name.
            reference: A factor's reference value, as in grammatical_role=subject.
            levels: The order of a factor's values, as in grammatical_role=subject,object.
            labels: What the results call a column or a value, as in grammatical_role=Role.
            contrasts: treatment (the default), sum, deviation (±0.5) or helmert.
            name: Store it beside the source's other models, by this name.
            out: A folder for a page, with its figures and tables.
            glmer: A folder for the rows, and an R script that fits them.
            features: A feature set.
            sheet: The sheet of a workbook.
            encoding: That of a text file. Default: utf-8.
        """
        from refvar.explain.explaining import Question, explain
        from refvar.explain.rows import Presentation
        from refvar.report.explain_table import journal_tables, latex_tables, layout_for

        show = show or ("pairs" if pairs else "comparison" if against else "coefficients")
        check_choice("table", show, EXPLAIN_TABLES)
        if show == "weights" and contrasts not in (None, "sum"):
            raise RefvarError("Factor weights need sum contrasts. Leave out --contrasts.")
        if (show == "pairs" and not pairs) or (layout_for(show) == "side_by_side" and not against):
            raise RefvarError(f"--show {show} needs {'--pairs' if show == 'pairs' else '--against'}.")
        contrasts, stem = contrasts or ("sum" if show == "weights" else "treatment"), name or "explain"
        presentation = Presentation(contrasts, reference or {}, levels or {}, labels or {})
        question = Question(formula, presentation, listed(pairs), against, name, show == "members")
        with self._modelling(source, formula, where, features, sheet, encoding, write=True) as data:
            store, (run, r_files) = data.store, explain(data, question, for_r=bool(glmer))
            if out or glmer:
                from refvar.report.page import write_regression

                write_regression(
                    store, data.name, [] if data.is_file else data.parts, run, stem, out, glmer, r_files
                )
            table = store.frame(sql_text(f"report/tables/explain_{show}"), {"run": run})
            table.attrs = {
                "run": run,
                "show": show,
                "formula": store.value("SELECT formula FROM explain_fits WHERE run = ?", [run]),
                "latex": latex_tables(journal_tables(store, run, layout_for(show)), stem),
            }
        return table

    @guarded
    def tree(
        self,
        source: ModelData,
        formula: str,
        *,
        where: str | None = None,
        show: str = "tree",
        alpha: float = 0.05,
        depth: int | None = None,
        out: str | Path | None = None,
        features: str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Grow a conditional inference tree, or rank the features by their importance to a random forest.

        Args:
            source: Sources or table files, as in `explain`.
            formula: As in 'pronoun ~ a + b'. With + (1 | speaker), a split must hold across speakers.
            where: An SQL condition on the rows.
            show: tree, or importance.
            alpha: The level that a split's test must reach.
            depth: The most splits above a leaf.
            out: A folder for the figure and the table.
            features: A feature set.
            sheet: The sheet of a workbook.
            encoding: That of a text file. Default: utf-8.
            seed: The random seed of the forest.
        """
        from refvar.explain.models.formula import read_formula
        from refvar.explain.tree import importance, tree

        check_choice("table", show, ("tree", "importance"))
        check_at_least("The seed", seed, 0)
        with self._modelling(source, formula, where, features, sheet, encoding) as data:
            read = read_formula(formula)
            table = tree(data, read, alpha, depth) if show == "tree" else importance(data, read, seed)
        if out:
            from refvar.report.tree_figures import write_figure

            write_figure(Path(out).expanduser(), show, table)
        return table

    def power(
        self,
        source: ModelData,
        formula: str,
        *,
        term: str,
        size: Mapping[str, str | int | Sequence[int]] | None = None,
        effect: float | None = None,
        simulations: int = 200,
        where: str | None = None,
        features: str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Find how often a term's test would reach p < .05, by simulating studies from the fitted model.

        Args:
            source: Sources or table files, as in `explain`.
            formula: As in `explain`, with one two-way choice on the left.
            term: The fixed term to test, such as a or a:b.
            size: Numbers of a grouping to try, as in participant=40,80. Default: those of the data.
            effect: The true effect in log-odds. Default: the estimate.
            simulations: How many studies to simulate at each size.
            where: An SQL condition on the rows.
            features: A feature set.
            sheet: The sheet of a workbook.
            encoding: That of a text file. Default: utf-8.
            seed: The random seed.
        """
        from refvar.explain.models.formula import read_formula
        from refvar.explain.power import power

        check_at_least("The seed", seed, 0)
        with self._modelling(source, formula, where, features, sheet, encoding) as data:
            return power(data, read_formula(formula), term, size or {}, effect, simulations, seed)

    def train(
        self,
        source: str,
        *,
        split_by: str | None = None,
        against: str | None = None,
        splits: int = 20,
        training: str = "auto",
        features: str | None = None,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Run and store the 2022 evaluation of three learners, and give each one's JSD.

        Args:
            source: The source to learn from.
            split_by: mention, or document, which is the default if the source has documents.
            against: The experiment for the parallel evaluation.
            splits: The number of random 50/50 splits.
            training: auto, counts, rows, or literal (rows, with CatBoost's own encoding).
            features: A feature set.
            seed: The random seed.
        """
        from refvar.papers.runs import store_training
        from refvar.papers.training import Settings

        with self._analysing(features, source, write=True) as store:
            run = store_training(store, source, against, Settings(splits, seed, training, split_by))
            return store.frame(sql_text("papers/training_scores"), {"run": run})

    @guarded
    def evaluate(
        self,
        *predictors: Any,
        against: str,
        save: str | None = None,
        no_worse_than: str | None = None,
        show: str = "leaderboard",
        partial: bool = False,
        top: int = 10,
        resamples: int = 10_000,
        train_on: str | None = None,
        columns: str | Sequence[str] = (),
        out: str | Path | None = None,
        measures: str | Sequence[str] = DEFAULT_MEASURES,
        caption: str | None = None,
        encoding: str | None = None,
        features: str | None = None,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Score predictions against human variation, beside baselines.

        Args:
            predictors: Files or sources, each perhaps as NAME=FILE. In Python, also tables, classifiers and functions.
            against: The experiment or corpus to score against.
            save: Store the leaderboard as a run of this name, in the view scores.
            no_worse_than: Exit with 3 (Python: raise WorseError) if a system is worse than in this saved run.
            show: leaderboard, tests, breakdown, worst or slots.
            partial: Score every row on the slots that all predictors have.
            top: How many slots `worst` and `no_worse_than` list for each predictor.
            resamples: The number of resamples for the intervals and tests.
            train_on: The source that an unfitted classifier learns from. Default: the target's other documents.
            columns: The columns of `slots` that a classifier reads, in order. Default: the features.
            out: A folder for a paper's table and figures.
            measures: The measures in that table.
            caption: That table's caption.
            encoding: That of the files, such as windows-1252. Default: utf-8.
            features: A feature set.
            seed: The random seed.
        """
        from refvar.evaluate.classifiers import Learning
        from refvar.evaluate.leaderboard import TABLES, Scoring
        from refvar.evaluate.predictors import named
        from refvar.evaluate.saved import check_and_save, check_earlier_run, check_run_name
        from refvar.maths.scores import MEASURE_RANGES

        check_choice("table", show, TABLES)
        check_at_least("The number of worst slots", top, 1)
        chosen = list(dict.fromkeys(names_in(measures)))
        for measure in chosen or [""]:
            check_choice("measure", measure, MEASURE_RANGES)
        if not out and (caption or chosen != names_in(DEFAULT_MEASURES)):
            raise RefvarError(
                "--measures and --caption describe the table that --out writes. Name a folder for it."
            )
        if save is not None:
            check_run_name(save)
        given = named(predictors)
        with self._analysing(features, against, write=save is not None, own_forms=False, seed=seed) as store:
            if no_worse_than is not None:
                check_earlier_run(store, no_worse_than, against)
            scoring = Scoring(
                store,
                given,
                against,
                by_mention=show in ("worst", "slots") or save is not None or no_worse_than is not None,
                partial=partial,
                resamples=resamples,
                seed=seed,
                learning=Learning(train_on, tuple(names_in(columns))),
                encoding=encoding,
            )
            if out:
                from refvar.report.leaderboard import journal_table, write_for_paper

                board, resampled = scoring.leaderboard(), scoring.target.resampled
                caption = (
                    caption or f"How well each predictor matches the distributions of forms in {against}."
                )
                table = journal_table(board, scoring.compared_with_best(chosen), caption, resampled)
                write_for_paper(Path(out).expanduser(), table, board, scoring.slots())
            result = scoring.slots(top) if show == "worst" else getattr(scoring, show)()
            check_and_save(scoring, result, save, no_worse_than, top)
            return result

    def label(self, source: str, model: str | None = None, **endpoint: Any) -> pd.DataFrame:
        """Label a source that was loaded as strings again. Corrections stay.

        Args:
            source: The source.
            model: Label with this LLM, and not by rules.
            base_url (str): An OpenAI-compatible endpoint. The key is $OPENAI_API_KEY.
            timeout (float): Seconds to wait for a reply.
            retries (int): Further tries after a rate limit, an error or a time-out.
            concurrency (int): Requests under way at once.
        """
        from refvar.labels.answers import answers_in_source
        from refvar.labels.labelling import label

        with self._session.open(write=True) as store:
            return label(store, answers_in_source(store, source), model, endpoint)

    def review(
        self,
        source: str,
        *,
        out: str | Path | None = None,
        read: str | Path | None = None,
        where: str | None = None,
        undo: bool = False,
        reviewer: str | None = None,
        encoding: str | None = None,
    ) -> pd.DataFrame:
        """Correct and code a corpus's mentions, or the labels of a source of strings, in a spreadsheet.

        Args:
            source: The source.
            out: The .xlsx or .csv to write. Default: review.xlsx.
            read: Read the corrections in this file.
            where: For a corpus: an SQL condition on the mentions to write.
            undo: For a corpus: remove all its corrections and codes.
            reviewer: Who made the corrections.
            encoding: That of a CSV file that is read, such as windows-1252. Default: utf-8.
        """
        from refvar.labels.answers import answers_in_source
        from refvar.labels.review import check_review_file, review

        check_review_file(out, read)
        with self._session.open(write=True) as store:
            if kind_of(store, source) == "corpus":
                from refvar.labels.corpus_review import review_corpus

                return review_corpus(store, source, out, read, where, undo, reviewer, encoding)
            if where or undo:
                raise RefvarError(f"--where and --undo are for a corpus, which {source} is not.")
            return review(store, answers_in_source(store, source), out, read, reviewer, encoding)

    def fit(
        self,
        learn_from: str | Sequence[str],
        *,
        blind: bool = False,
        language_model: str | Path | None = None,
        features: str | None = None,
        seed: int = 0,
    ) -> Predictor:
        """Fit a model of people's answers, to save for `predict` or to use in a generator.

        Args:
            learn_from: One or more experiments whose answers are learnt.
            blind: Use only what a participant saw.
            language_model: A Hugging Face name or a folder, such as FacebookAI/roberta-base. It needs the lm extra.
            features: A feature set.
            seed: The random seed.
        """
        from refvar.predict.fitting import fit
        from refvar.predictor import Predictor

        experiments = names_in(learn_from)
        with self._analysing(features, *experiments, own_forms=False, seed=seed) as store:
            return Predictor(fit(store, experiments, blind, language_model, seed))

    def predict(
        self,
        source: str,
        learn_from: str | None = None,
        *,
        saved: str | Path | Predictor | None = None,
        using: str | None = None,
        blind: bool = False,
        language_model: str | Path | None = None,
        name_any: bool = False,
        model: str = "best",
        features: str | None = None,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Predict the distribution that people would produce in each slot or mention.

        `.attrs["saw"]` says what the model was given, for `evaluate`.

        Args:
            source: The source to predict.
            learn_from: The experiment whose answers are learnt.
            saved: In place of that, a model from `fit`, its file, or bundled.
            using: An LLM's answers to the same slots, as further evidence.
            blind: Use only what a participant saw.
            language_model: A Hugging Face name or a folder, such as FacebookAI/roberta-base. It needs the lm extra.
            name_any: Allow a name for a referent that the corpus never names.
            model: best, logistic, paragraph_status or naive_bayes.
            features: A feature set.
            seed: The random seed.
        """
        from refvar.predict.learning import HeldOutModels
        from refvar.predict.predicting import FromSavedModel, predict
        from refvar.predictor import as_predictor

        if (saved is None) == (learn_from is None):
            raise RefvarError(
                "Give either --learn-from EXPERIMENT, or --saved with a model from `refvar fit`."
            )
        if saved is not None and (using is not None or model != "best"):
            raise RefvarError(
                "A saved model is fitted already. Leave out --using and --model, or use --learn-from."
            )
        with self._analysing(
            features, source, *listed(learn_from or []), own_forms=False, seed=seed
        ) as store:
            kind_of(store, source)
            if saved is None:
                models = HeldOutModels(store, str(learn_from), model, using, blind, language_model, seed)
                return predict(source, models, name_any)
            fitted = as_predictor(saved, language_model)
            return predict(
                source, FromSavedModel(store, fitted._model, fitted._language_model, blind), name_any
            )

    def realise(
        self,
        templates: str | Path,
        referents: str | Path | None = None,
        *,
        versions: int = 1,
        show: str = "texts",
        without: Sequence[str] = (),
        words: str | Path | None = None,
        saved: str | Path | Predictor = "bundled",
        encoding: str | None = None,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Fill the gaps of templates with references that vary as people's do, and are clear.

        Args:
            templates: A text file with gaps such as {ada:subject}, a table or JSON file of several, or a loaded corpus.
            referents: A table or JSON file with each referent's name, short_name, description and pronoun.
            versions: How many versions to draw of each template.
            show: texts, or gaps for a row for each gap.
            without: A form to leave out: name, short_name, description, pronoun or reflexive.
            words: A table of the language's words, in place of the English one.
            saved: A model from `fit`, its file, or bundled.
            encoding: That of the CSV files. Default: utf-8, which other files must be.
            seed: The random seed.
        """
        from refvar.predictor import as_predictor
        from refvar.realise.corpus import corpus_jobs
        from refvar.realise.files import read_jobs
        from refvar.realise.planning import plans_for
        from refvar.realise.tables import versions_table
        from refvar.realise.words import words_at

        check_choice("table", show, ("texts", "gaps"))
        check_at_least("The seed", seed, 0)
        check_at_least("The number of versions", versions, 1)
        model, language, path = as_predictor(saved, None), words_at(words), Path(templates).expanduser()
        if path.is_file() or str(templates) not in self._source_names():
            jobs = read_jobs(path, Path(referents).expanduser() if referents else None, encoding)
        elif referents:
            raise RefvarError(f"The corpus {templates} has referents of its own, so leave out --referents.")
        else:
            with self._analysing(None, str(templates), own_forms=False) as store:
                jobs = corpus_jobs(store, str(templates), language)
        plans = plans_for(jobs, model._model, model._shares, language, without)
        return versions_table(jobs, plans, versions, seed, by_gap=show == "gaps")

    def intervals(self, source: str, *, features: str | None = None) -> pd.DataFrame:
        """Give each category's distribution with 95% intervals, and shrunk toward coarser categories.

        Args:
            source: The source.
            features: A feature set.
        """
        from refvar.compare.precision import intervals

        with self._analysing(features, source) as store:
            return intervals(store, source)

    def curve(
        self, source: str, sizes: Sequence[int] = (), *, features: str | None = None, seed: int = 0
    ) -> pd.DataFrame:
        """Show how JSD falls with more mentions, or with more participants a slot.

        Args:
            source: The source.
            sizes: Mentions of a corpus, or participants a slot of an experiment.
            features: A feature set.
            seed: The random seed.
        """
        from refvar.compare.precision import size_curve

        with self._analysing(features, source, seed=seed) as store:
            return size_curve(store, source, list(sizes), seed)

    @guarded
    def report(
        self,
        *sources: str,
        out: str | Path = DEFAULT_REPORT_FOLDER,
        template: str | Path | None = None,
        parameters: Mapping[str, Any] | None = None,
        output: str | Path | None = None,
        splits: int | None = None,
        encoding: str | None = None,
        features: str | None = None,
        seed: int = 0,
    ) -> Path:
        """Write a report on sources, or render your own template, and give its path.

        The standard report stores the results that it shows. A template only reads.

        Args:
            sources: The sources. Default: all of them.
            out: The folder for the report, its figures and tables.
            template: Your Jinja2 template: .html, .md or .tex.
            parameters: A value for the template, as in role=subject.
            output: The report's file, in place of the folder.
            splits: Train afresh on this many splits, or with 0 not at all.
            encoding: That of the template, such as windows-1252. Default: utf-8.
            features: A feature set.
            seed: The random seed.
        """
        from refvar.compare.precision import size_curve
        from refvar.overview import Overview
        from refvar.report.page import Page
        from refvar.report.scripted import write_scripted_report

        folder, path = Path(out).expanduser(), Path(output).expanduser() if output else None
        is_standard = template is None
        if (parameters or (path and path.suffix != ".html")) if is_standard else splits is not None:
            raise RefvarError(
                "--param and other endings than .html need --template, and --splits does not go with it."
            )
        check_at_least("The number of splits", splits or 0, 0)
        with self._session.open(write=is_standard) as store:
            names = [name for given in sources for name in listed(given)] or source_names(store)
            with self._analysing(features, *names, own_forms=is_standard, seed=seed):
                if template is not None:
                    return write_scripted_report(
                        *(store, Path(template).expanduser(), names, parameters or {}, folder, path),
                        *(lambda name: size_curve(store, name, [], seed), encoding),
                    )
                check_output(path := path or folder / "report.html")
                page, variables = Page(store), Overview(store, names, splits, seed).variables()
                return page.save(page.render("refvar/sources.html", **variables), path, "report")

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
        forms: str | Sequence[str] | None = None,
        history: str | None = None,
    ) -> str:
        """Give a view as one self-contained query, or without a view a script for the whole schema.

        Args:
            view: A view, from `refvar views`.
            dialect: duckdb, postgres or spark.
            features: A feature set. It is the only option that needs a database.
            schema: The schema that holds the tables.
            tables: Your table in place of one of refvar's with the same layout, as in mention_records=mine.
            mentions: Your plain table of mentions, to read in place of refvar's tables.
            columns: Its columns, each NAME or OURS=YOURS, if they are not form and the five features.
            labels: refvar's label for one of its own, as in NP=description.
            name: Its name as a source. Default: the table's.
            forms: Its forms, such as 'zero, clitic, overt'.
            history: Which of its mentions are antecedents: all, or kept (the papers' rule).
        """
        from refvar.export.plain_mentions import PlainMentions, column_mapping
        from refvar.export.sql import export_sql

        plain = None
        if mentions is not None:
            plain = PlainMentions(
                mentions,
                column_mapping(columns),
                labels or {},
                name,
                comma_separated(forms),
                history or "all",
            )
        elif labels or any(option is not None for option in (columns, name, forms, history)):
            raise RefvarError(
                "--columns, --label, --name, --forms and --history describe a table of mentions. "
                "Name it with --mentions."
            )
        if features is None and not self._session.has_database():
            return export_sql(open_memory(), view, dialect, features, schema, tables or {}, plain)
        with self._session.open() as store:
            return export_sql(store, view, dialect, features, schema, tables or {}, plain)

    @guarded
    def export(self, folder: str | Path, *, replace: bool = False) -> pd.DataFrame:
        """Write the tables as Parquet files, without a study's private columns.

        Args:
            folder: The folder for the files.
            replace: Replace the files of an earlier export.
        """
        from refvar.export.parquet import export_parquet

        with self._session.open() as store:
            return export_parquet(store, Path(folder).expanduser(), replace)
