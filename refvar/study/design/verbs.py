"""The verbs that choose the texts and gaps of a study."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from refvar.errors import RefvarError
from refvar.store.access import writing
from refvar.study.design import designing, redrawing
from refvar.study.design.overwriting import check_is_own_folder
from refvar.study.design.preview import write_preview
from refvar.study.design.selection import PAPER_REFERENTS
from refvar.study.folder import read_study
from refvar.study.location import folder_in_project
from refvar.study.model import stored_study
from refvar.study.verbs import StudyVerbs


class Designing(StudyVerbs):
    @writing
    def design(
        self,
        name: str,
        corpus: str | None = None,
        *,
        from_source: str | None = None,
        referents: Mapping[str, int] | None = None,
        lists: int | None = None,
        min_gaps: int | None = None,
        max_gaps: int | None = None,
        seed: int = 0,
        out: str | Path | None = None,
        replace: bool = False,
    ) -> pd.DataFrame:
        """Design the study `name` on `corpus`, or reuse the experiment `from_source`. Returns the categories covered.

        `referents` counts the texts by referent type, dealt into `lists` by `seed`. A text has `min_gaps` to
        `max_gaps` gaps (0 for no cap). The defaults are the 2024 paper's: 50 texts, 5 lists, 7 to 10 gaps. The
        files to edit go in the folder `out`. `replace` starts again, by default in the study's folder.
        """
        store = self._store()
        folder = Path(out or folder_in_project(store, name) or name).expanduser()
        if from_source is not None and {corpus, lists, min_gaps, max_gaps} == {None} and not referents:
            designing.design_from_experiment(store, name, from_source, folder, replace)
        elif corpus is not None and from_source is None:
            numbers = (
                default if given is None else given
                for given, default in ((lists, 5), (min_gaps, 7), (max_gaps, 10))
            )
            list_count, fewest, most = numbers
            plan = designing.Plan(dict(referents or PAPER_REFERENTS), list_count, fewest, most, seed)
            designing.design_on_corpus(store, name, corpus, plan, folder, replace)
        else:
            raise RefvarError("Give either --corpus, with any options for choosing texts, or --from alone.")
        return designing.coverage(store, name)

    @writing
    def redraw(
        self, name: str, tags: str | Sequence[str] = (), *, encoding: str | None = None
    ) -> pd.DataFrame:
        """Drop the texts or gaps `tags`, such as t3 or t5_2, from the study `name`, and draw others. Edits stay.

        With no tags, only bring the preview up to date. `encoding` is that of topics.csv, if it is not UTF-8.
        """
        store, tags = self._store(), [tags] if isinstance(tags, str) else list(tags)
        check_is_own_folder(store, name, Path(stored_study(store, name).folder))
        study = read_study(store, name, encoding)
        changes = redrawing.redraw(store, study, tags, encoding) if tags else []
        write_preview(store, stored_study(store, name))
        return pd.DataFrame(changes, columns=["dropped", "drawn", "document"])
