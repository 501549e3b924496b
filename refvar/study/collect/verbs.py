"""The verbs that put a study to people, and read their answers."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from refvar.arguments import listed
from refvar.resources import sql_text
from refvar.store.access import writing
from refvar.study import backup
from refvar.study.collect.importing import import_answers
from refvar.study.collect.page import write_pages
from refvar.study.collect.qualtrics_survey import write_survey
from refvar.study.collect.route import Completion, route_of
from refvar.study.design.overwriting import SITE, refresh_preview
from refvar.study.folder import read_study
from refvar.study.verbs import StudyVerbs


class Collecting(StudyVerbs):
    @writing
    def page(
        self,
        name: str,
        out: str | Path | None = None,
        *,
        encoding: str | None = None,
        datapipe: str | None = None,
        post_to: str | None = None,
        counter: str | None = None,
        completion_code: str | None = None,
        redirect: str | None = None,
    ) -> list[Path]:
        """Write and return a page for each list of the study `name`, in `out` or else site/ in its folder.

        Beside them, index.html assigns the lists. Answers go to the DataPipe experiment with the id `datapipe`, or
        to the address `post_to`, or else to a file. `counter` is an address that hands out lists in turn, in place
        of DataPipe's. After a confirmed save the page shows Prolific's `completion_code`, or leaves for the address
        `redirect`. `encoding` is that of the study's topics.csv, if it is not UTF-8.
        """
        route = route_of(name, datapipe, post_to, counter, Completion(completion_code, redirect))
        study = read_study(self._store(), name, encoding)
        refresh_preview(self._store(), name)
        return write_pages(study, Path(out or Path(study.folder, SITE)), route)

    @writing
    def qualtrics(
        self,
        name: str,
        out: str | Path | None = None,
        *,
        encoding: str | None = None,
        completion_code: str | None = None,
        redirect: str | None = None,
    ) -> list[Path]:
        """Write the study `name` as a survey that Qualtrics imports, in `out` or else the study's folder.

        The survey ends at Prolific with `completion_code`, or at the address `redirect`. `encoding` is that of the
        study's topics.csv, if it is not UTF-8.
        """
        completion = Completion(completion_code, redirect)
        study = read_study(self._store(), name, encoding)
        refresh_preview(self._store(), name)
        return write_survey(study, Path(out or study.folder), completion)

    @writing
    def import_answers(
        self,
        name: str,
        paths: str | Path | Sequence[str | Path],
        *,
        source: str | None = None,
        encoding: str | None = None,
        on_conflict: str = "stop",
    ) -> pd.DataFrame:
        """Read the answers to the study `name` into `source` (NAME_human by default), labelled by rules.

        `paths` are the page's files, Qualtrics exports, MTurk results or folders of them, or what `drop` saved.
        `encoding` is that of the CSV files among them, if it is not UTF-8. `on_conflict` is for different answers
        under one id: stop, keep-both, or replace those that are stored.
        """
        store, given = self._store(), [Path(path) for path in listed(paths)]
        backups = [path for path in given if path.suffix.lower() == backup.ENDING]
        exports = [path for path in given if path not in backups]
        with store.transaction():
            study = read_study(store, name)
            written = [backup.restore(store, study, path, source, on_conflict) for path in backups]
            if exports or not backups:
                written.append(source or f"{name}_human")
                import_answers(store, study, exports, written[-1], encoding, on_conflict)
            self._label_new_and_publish(study)
        summaries = [
            store.frame(sql_text("study/submission_summary"), {"source": one}) for one in sorted(set(written))
        ]
        return pd.concat(summaries, ignore_index=True)
