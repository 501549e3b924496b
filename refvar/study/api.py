"""The verbs of `db.study`."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import Any

import pandas as pd

from refvar.errors import RefvarError
from refvar.resources import sql_text
from refvar.store.access import Lock, writing
from refvar.study.collect.verbs import Collecting
from refvar.study.collected import publish, written_in_study
from refvar.study.design.verbs import Designing
from refvar.study.folder import point_to, read_study
from refvar.study.llm.verbs import Asking
from refvar.study.model import Study, stored_study

log = logging.getLogger("refvar")


class Studies(Designing, Collecting, Asking):
    def folder(self, name: str, path: str | Path | None = None, *, encoding: str | None = None) -> Path:
        """The folder of the study `name`. With `path`, point the study there first.

        Its files are read, or written if it has none. `encoding` is that of its topics.csv, if it is not UTF-8.
        """
        with self._session.call(Lock.READ if path is None else Lock.WRITE):
            if path is not None:
                point_to(self._store(), name, Path(path).expanduser(), encoding)
            return Path(stored_study(self._store(), name).folder)

    def _published(self, study: Study) -> pd.DataFrame:
        if not publish(self._store(), study):
            raise RefvarError(
                f"{study.name} has no answers yet. Run `refvar study import` or `refvar study ask`."
            )
        return self._store().frame(sql_text("study/form_summary"), {"study": study.name})

    @writing
    def label(
        self, name: str, model: str | None = None, *, encoding: str | None = None, **endpoint: Any
    ) -> pd.DataFrame:
        """Relabel the answers of the study `name`, by rules or by the LLM `model` at `endpoint`. Corrections stay.

        `encoding` is that of the study's topics.csv, if it is not UTF-8.
        """
        from refvar.answers.labelling import label_again

        study = read_study(self._store(), name, encoding)
        label_again(self._store(), written_in_study(self._store(), study), model, endpoint)
        return self._published(study)

    @writing
    def review(
        self,
        name: str,
        *,
        out: str | Path | None = None,
        read: str | Path | None = None,
        reviewer: str | None = None,
        encoding: str | None = None,
    ) -> pd.DataFrame:
        """Write the answers of the study `name` to the spreadsheet `out`, or `read` back corrections by `reviewer`.

        `encoding` is that of a CSV file that is read, if it is not UTF-8.
        """
        from refvar.answers.review import read_review, write_review

        store = self._store()
        with store.transaction():
            study = read_study(store, name)
            written = written_in_study(store, study)
            if read is not None:
                log.info("Read %d corrections.", read_review(store, written, Path(read), reviewer, encoding))
            summary = self._published(study)
        if out is not None or read is None:
            path = Path(out or Path(study.folder) / "review.xlsx")
            log.info("Wrote %d answers to %s.", write_review(store, written, path, encoding), path)
        return summary
