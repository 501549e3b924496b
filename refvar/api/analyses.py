"""The verbs that analyse sources and report on them."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from refvar.api.guarding import writes_files
from refvar.api.sources import Sources
from refvar.arguments import listed, names_in
from refvar.errors import RefvarError, check_choice
from refvar.outputs import check_output
from refvar.resources import sql_text
from refvar.store.access import reading, writing, writing_if_possible
from refvar.store.automatic import warn_of_automatic_annotation
from refvar.store.connection import Store
from refvar.store.left_out import warn_of_left_out

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("refvar")

DEFAULT_REPORT_FOLDER = "refvar-report"
DEFAULT_MEASURES = "jsd, squared_error"


class Analyses(Sources):
    def _using(self, features: str | None, sources: Sequence[str]) -> AbstractContextManager[Store]:
        from refvar.featuresets.own_forms import feature_set_for

        store = self._store()
        return (
            store.using(feature_set_for(store, sources), unasked=True)
            if features is None
            else store.using(features)
        )

    @contextmanager
    def _analysing(self, features: str | None, *sources: str, own_forms: bool = True) -> Iterator[Store]:
        """Models and templates are written for the standard forms, so for them `own_forms` is False."""
        with self._using(features, sources if own_forms else ()) as store:
            warn_of_left_out(store, sources)
            warn_of_automatic_annotation(store, sources)
            yield store

    @writes_files
    @writing
    def reproduce(
        self,
        data: str | Path | None = None,
        out: str | Path = DEFAULT_REPORT_FOLDER,
        *,
        splits: int = 20,
        seed: int = 0,
        training: str = "auto",
    ) -> pd.DataFrame:
        """Run both papers, write `out`/report.html, and return the `reproduction` view.

        `data` is as in `init`; `splits`, `seed` and `training` are as in `train`. `.attrs["findings"]` has the
        sentences that open the report.
        """
        from refvar.analysis.papers.reproduction import LEADERBOARD_RUN, RUN, run_papers
        from refvar.analysis.papers.training import Settings
        from refvar.readers.built_in.sources import equals_bundled_tallies
        from refvar.report.findings import opening_sentences
        from refvar.report.page import Page

        settings, path = Settings(splits, seed, training, "mention"), Path(out).expanduser() / "report.html"
        check_output(path)
        self.init(data)
        store = self._store()
        run_papers(store, settings)
        published = equals_bundled_tallies(store)
        opening = opening_sentences(store, RUN, published)
        Page(store).write(
            "papers.html", path, run=RUN, leaderboard=LEADERBOARD_RUN, opening=opening, published=published
        )
        log.info("Wrote %s", path)
        figures = store.frame("SELECT * EXCLUDE (position, decimals) FROM reproduction")
        figures.attrs["findings"] = opening
        return figures

    @reading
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
        """JSD between the sources `a` and `b` by category, with the means in `.attrs["summary"]`.

        `where_a` and `where_b` are SQL conditions on each side. A category is compared if both have `min_count`.
        `summary` gives the means alone. `features` names a feature set, and `seed` fixes every random choice.
        """
        from refvar.analysis.common_ground import Side
        from refvar.analysis.comparison import compare

        with self._analysing(features, a, b) as store:
            found = compare(store, Side(a, where_a), Side(b, where_b), min_count, seed)
        found.categories.attrs["summary"] = found.summary.to_dict("records")
        return found.summary if summary else found.categories

    @writing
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
        """Run and store the 2022 evaluation of `source`, and return each predictor's JSD over random `splits`.

        `split_by` is mention or document; by default, documents stay whole if the source has them. `against` is the
        experiment for the parallel evaluation. `training` is auto, counts, rows or literal. `features` names a
        feature set, and `seed` fixes every random choice.
        """
        from refvar.analysis.papers.runs import store_training
        from refvar.analysis.papers.training import Settings

        with self._analysing(features, source) as store:
            run = store_training(store, source, against, Settings(splits, seed, training, split_by))
        return self._store().frame(sql_text("analysis/training_scores"), {"run": run})

    @writes_files
    @reading
    def evaluate(
        self,
        *predictors: Any,
        against: str,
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
        """Score `predictors` (files, sources, DataFrames, classifiers, or a dictionary of them) `against` a source.

        `show` is leaderboard, tests, breakdown, worst (the `top` of each predictor) or slots. `partial` scores on
        the slots that all predictors have. `resamples` serve the intervals and tests. An unfitted classifier
        learns from the target's other documents, or from the source `train_on`; it reads the features, or these
        `columns` of `slots`, as does one that was fitted on an array. The folder `out` gets two figures, and a paper's
        table of these `measures` under `caption`. `encoding` is that of the files, if it is not UTF-8. `features`
        names a feature set, and `seed` fixes every random choice.
        """
        from refvar.analysis.scoring.classifiers import Learning
        from refvar.analysis.scoring.leaderboard import TABLES, Scoring
        from refvar.maths.scores import MEASURE_RANGES

        check_choice("table", show, TABLES)
        chosen = list(dict.fromkeys(names_in(measures)))
        for measure in chosen or [""]:
            check_choice("measure", measure, MEASURE_RANGES)
        if not out and (caption or chosen != names_in(DEFAULT_MEASURES)):
            raise RefvarError(
                "--measures and --caption describe the table that --out writes. Name a folder for it."
            )
        given = [
            one for group in predictors for one in (group if isinstance(group, list | tuple) else [group])
        ]
        with self._analysing(features, against, own_forms=False) as store:
            scoring = Scoring(
                store,
                given,
                against,
                by_mention=show in ("worst", "slots"),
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
            return scoring.slots(top) if show == "worst" else getattr(scoring, show)()

    @reading
    def intervals(self, source: str, *, features: str | None = None) -> pd.DataFrame:
        """Each category of `source` with 95% intervals, and shrunk toward coarser categories.

        `features` names a feature set.
        """
        from refvar.analysis.precision import intervals

        with self._analysing(features, source) as store:
            return intervals(store, source)

    @reading
    def curve(
        self, source: str, sizes: Sequence[int] = (), *, features: str | None = None, seed: int = 0
    ) -> pd.DataFrame:
        """JSD of `source` at these `sizes`: mentions of a corpus, or participants per slot of an experiment.

        `features` names a feature set, and `seed` fixes every random choice.
        """
        from refvar.analysis.precision import size_curve

        with self._analysing(features, source) as store:
            return size_curve(store, source, list(sizes), seed)

    @writes_files
    @writing_if_possible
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
        """Write a report on `sources` (all by default) in the folder `out`, or as the file `output`. Returns its path.

        `template` is a Jinja2 file to render with `parameters`, in UTF-8 or `encoding`. Without one, `splits`
        trains afresh on that many splits, or with 0 not at all. `features` names a feature set, and `seed` fixes
        every random choice.
        """
        from refvar.analysis.overview import Overview
        from refvar.analysis.precision import size_curve
        from refvar.report.page import Page
        from refvar.report.scripted import write_scripted_report
        from refvar.store.results import as_if_stored
        from refvar.store.sources import source_names

        names = [name for given in sources for name in listed(given)] or source_names(self._store())
        folder, path = Path(out).expanduser(), Path(output).expanduser() if output else None
        if template is not None and splits is None:
            with self._analysing(features, *names, own_forms=False) as store:
                return write_scripted_report(
                    store,
                    Path(template).expanduser(),
                    names,
                    parameters or {},
                    folder,
                    path,
                    lambda name: size_curve(store, name, [], seed),
                    encoding,
                )
        if template is not None or parameters or (path and path.suffix != ".html"):
            raise RefvarError(
                "--param and other endings than .html need --template, and --splits does not go with it."
            )
        path = path or folder / "report.html"
        check_output(path)
        with self._using(features, names) as store:
            warn_of_automatic_annotation(store, names)
            overview = Overview(store, names, splits, seed)
            with as_if_stored(store, overview.unstored):
                page = Page(store, unstored=[run.name for run in overview.unstored])
                return page.write("sources.html", path, **overview.variables())
