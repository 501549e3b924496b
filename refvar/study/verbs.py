"""What the verbs of `db.study` share."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager

from refvar.store.access import HoldsTheDatabase
from refvar.store.connection import Store
from refvar.study.collected import publish, written_in_study
from refvar.study.model import Study

# Gives the store for one step, after waiting up to so many seconds for another process to let go of it.
Holding = Callable[[float], AbstractContextManager[Store]]


class StudyVerbs:
    def __init__(self, session: HoldsTheDatabase) -> None:
        self._session, self._store = session, session.store

    def _label_new_and_publish(self, study: Study) -> None:
        from refvar.answers.labelling import label_with_rules

        with self._store().transaction():
            label_with_rules(self._store(), written_in_study(self._store(), study), only_new=True)
            publish(self._store(), study)
