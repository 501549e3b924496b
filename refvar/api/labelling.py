"""The verbs that label a source of strings again, and correct its labels."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

from refvar.api.querying import Querying
from refvar.resources import sql_text
from refvar.store.access import writing

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("refvar")


class Labelling(Querying):
    def _label_summary(self, source: str) -> pd.DataFrame:
        return self._store().frame(sql_text("answers/label_summary"), {"source": source})

    @writing
    def label(self, source: str, model: str | None = None, **endpoint: Any) -> pd.DataFrame:
        """Label the strings of `source` again, by rules or by the LLM `model` at `endpoint`. Corrections stay."""
        from refvar.answers.labelling import label_again
        from refvar.answers.sources import store_labelled, written_in_source

        written = written_in_source(self._store(), source)
        label_again(self._store(), written, model, endpoint)
        store_labelled(self._store(), written)
        return self._label_summary(source)

    @writing
    def review(
        self,
        source: str,
        *,
        out: str | Path | None = None,
        read: str | Path | None = None,
        reviewer: str | None = None,
        encoding: str | None = None,
    ) -> pd.DataFrame:
        """Write the strings of `source` to the spreadsheet `out`, or `read` back corrections by `reviewer`.

        `encoding` is that of a CSV file that is read, if it is not UTF-8.
        """
        from refvar.answers.review import check_review_file, read_review, write_review
        from refvar.answers.sources import store_labelled, written_in_source

        if out is not None:
            check_review_file(Path(out), read)
        store = self._store()
        written = written_in_source(store, source)
        if read is not None:
            with store.transaction():
                log.info("Read %d corrections.", read_review(store, written, Path(read), reviewer, encoding))
                store_labelled(store, written)
        if out is not None or read is None:
            path = Path(out or "review.xlsx")
            log.info("Wrote %d answers to %s.", write_review(store, written, path, encoding), path)
        return self._label_summary(source)
