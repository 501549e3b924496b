"""The verbs for sources, feature sets and exports."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from refvar import opening
from refvar.api.guarding import writes_files
from refvar.api.querying import Querying
from refvar.arguments import comma_separated, listed
from refvar.columns import FEATURES
from refvar.errors import RefvarError
from refvar.resources import sql_text
from refvar.store.access import reading, writing
from refvar.store.left_out import warn_of_left_out
from refvar.vocabulary import BUILT_IN_SOURCES, STANDARD_INVENTORY

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("refvar")


class Sources(Querying):
    @writing
    def init(self, data: str | Path | None = None) -> pd.DataFrame:
        """Load the built-in sources, from the bundled tallies or the full data in the folder `data`."""
        from refvar.readers.built_in.sources import load_built_in

        load_built_in(self._store(create=True), None if data is None else Path(data))
        return self._store().frame(
            "SELECT * FROM sources WHERE source IN $names ORDER BY list_position($names, source)",
            {"names": list(BUILT_IN_SOURCES)},
        )

    @writing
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
        forms: str | Sequence[str] | None = None,
        history: str = "all",
        encoding: str | None = None,
        parse: str | Path | None = None,
        ends: str | None = None,
    ) -> pd.DataFrame:
        """Load `data` (files, folders or a DataFrame) as the source `name`, and return what was kept and excluded.

        `replace` overwrites a source of that name. `reader` names the format, and `credit` who made the data.
        `labels` maps your labels to ours, and `forms` lists labels to accept as forms of their own. With `history`
        all, excluded mentions and zeros are antecedents too; kept is the papers' rule. For a table, `columns` maps
        our column names to yours and `sheet` picks a workbook's sheet; for an experiment, `kind` is human or llm and
        `corpus` is where its slots came from. For an annotated corpus, `keep` lists exclusions to switch off and
        `skip_broken` leaves out broken documents; `parse` is a spaCy pipeline, by name or folder, that supplies
        the tags, trees and sentence breaks that the files lack; and `ends` says whether the spans in jsonlines are
        inclusive or exclusive. `encoding` is that of text files, if it is not UTF-8.
        """
        import pandas as pd

        from refvar.readers.request import Request
        from refvar.readers.user_sources import load_source
        from refvar.store.inventories import declared_labels

        store = self._store(create=True)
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
            declared_labels(store, comma_separated(forms)),
            history,
            encoding,
            None if parse is None else str(parse),
            ends,
        )
        inputs = (
            data if isinstance(data, pd.DataFrame) else [Path(path).expanduser() for path in listed(data)]
        )
        return load_source(store, inputs, request)

    @writing
    def drop(self, *names: str) -> None:
        """Delete the sources with these `names`, and the results that were computed from them.

        What a study's source has collected is first saved in the study's folder.
        """
        from refvar.readers.user_sources import drop_sources
        from refvar.study.backup import keeping_answers

        with keeping_answers(self._store(), names):
            drop_sources(self._store(), names)

    @reading
    def features(self) -> pd.DataFrame:
        """The feature sets, each with its forms and its condition."""
        return self._store().frame(
            "SELECT name, definition AS features, inventory AS forms, condition"
            " FROM feature_set_records ORDER BY 1"
        )

    @writing
    def add_features(
        self,
        name: str,
        by: str | Sequence[str] | None = None,
        *,
        forms: str | Sequence[str] = STANDARD_INVENTORY,
        where: str | None = None,
        replace: bool = False,
    ) -> pd.DataFrame:
        """Define the feature set `name`, and return each source's size under it.

        `by` lists the features as SQL expressions; the default is the standard five. `forms` is three, two, five,
        or a list such as "zero, pronoun, lexical = name + description". `where` is an SQL condition that says which
        mentions and slots count; it changes no antecedent. `replace` overwrites a set of that name.
        """
        from refvar.featuresets.stored import add_feature_set

        definition = ", ".join(FEATURES if by is None else listed(by))
        add_feature_set(self._store(), name, definition, ", ".join(listed(forms)), where, replace)
        with self._store().using(name) as store:
            summary = store.frame(sql_text("featuresets/summary"))
            warn_of_left_out(
                store, (source for source in summary["source"] if source not in BUILT_IN_SOURCES)
            )
        if summary.empty:
            log.warning("No source has anything that %s counts.", name)
        return summary

    @writing
    def drop_features(self, name: str) -> None:
        """Delete the feature set `name`, and the results that were computed with it."""
        from refvar.featuresets.stored import drop_feature_set

        drop_feature_set(self._store(), name)

    @reading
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
        """A `view` as one query for `dialect` (duckdb, postgres or spark); without one, a script for the whole schema.

        It reads refvar's tables, in `schema` if given; or your `tables` laid out like them, by our name; or your
        plain table of `mentions`. For that, `columns`, `labels` and `history` are as in `load`, `name` is the
        source's, and `forms` are accepted and, without `features`, counted. `features` names a feature set, and is
        the only option that needs a database.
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
        try:
            store = self._store()
        except RefvarError:
            has_file = isinstance(self._target, str | Path) and Path(self._target).expanduser().exists()
            if has_file or features is not None:
                raise
            store = opening.open_memory()
        return export_sql(store, view, dialect, features, schema, tables or {}, plain)

    @writes_files
    @reading
    def export(self, folder: str | Path, *, replace: bool = False) -> pd.DataFrame:
        """Write the tables, less a study's private columns, as Parquet in `folder`. `replace` overwrites files."""
        from refvar.export.parquet import export_parquet

        return export_parquet(self._store(), Path(folder).expanduser(), replace)
