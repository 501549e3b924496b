"""The verb that puts a study to an LLM."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from refvar.arguments import listed
from refvar.errors import InputError
from refvar.store.access import Lock
from refvar.store.connection import Store
from refvar.study.folder import INSTRUCTIONS_MARK, read_study
from refvar.study.model import Study
from refvar.study.verbs import StudyVerbs
from refvar.tabular.text import lines_of

log = logging.getLogger("refvar")


def _wording_in(file: str | Path | None, study: Study) -> str | None:
    if file is None:
        return None
    if not (wording := "".join(lines_of(Path(file).expanduser())).strip()):
        raise InputError(f"{file} is empty.")
    return wording.replace(INSTRUCTIONS_MARK, study.instructions)


class Asking(StudyVerbs):
    def ask(
        self,
        name: str,
        model: str,
        *,
        source: str | None = None,
        repetitions: int = 20,
        lists: Sequence[str] = (),
        prompt: str | Path | None = None,
        system: str | Path | None = None,
        per_text: bool = False,
        dry_run: bool = False,
        encoding: str | None = None,
        **endpoint: Any,
    ) -> pd.DataFrame:
        """Put the study `name` to the LLM `model`, and store its answers as `source` (NAME_llm), labelled by rules.

        Each list, or each of `lists`, is asked `repetitions` times; with `per_text`, in one request a text. The file
        `prompt` takes the place of the study's prompt.txt, and the file `system` holds a system prompt. `dry_run` gives
        the prompts and sends nothing. `endpoint` takes base_url, temperature, top_p, seed, max_tokens, timeout, retries
        and concurrency. `encoding` is that of the study's topics.csv, if it is not UTF-8.
        """
        from refvar.answers.endpoint import Endpoint
        from refvar.study.llm import asking
        from refvar.study.llm.job import Job

        written = source or f"{name}_llm"

        def job_in(store: Store) -> Job:
            study = read_study(store, name, encoding)
            server = Endpoint(model, system=_wording_in(system, study), **endpoint)
            return Job(
                study, server, written, repetitions, listed(lists), per_text, _wording_in(prompt, study)
            )

        if dry_run:
            with self._session.call(Lock.WRITE):
                return asking.planned_requests(self._store(), job_in(self._store()))
        result = asking.ask(self._session.step, job_in, self._label_new_and_publish)
        if result["answers"].any():
            log.info("The answers are in the source %s.", written)
        elif result["stored"].any():
            log.warning("No reply filled a gap. The study_replies table has what the model wrote.")
        return result
