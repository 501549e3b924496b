"""The verbs of `db.study`. Like those of `Database`, each imports its machinery when it is called."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from refvar.arguments import listed
from refvar.db.connection import Store
from refvar.errors import RefvarError
from refvar.files.outputs import check_folder, guarded
from refvar.session import Session

if TYPE_CHECKING:
    import pandas as pd


class Studies:
    """Runs a variation study with people or an LLM."""

    def __init__(self, session: Session) -> None:
        self._session = session

    @contextmanager
    def _moving_key(self, name: str) -> Iterator[Store]:
        """For work that saves the key in the study's folder. A database that held it has it in its free space."""
        from refvar.db.study_folders import with_held_keys

        with self._session.open(write=True) as store:
            held_key = name in with_held_keys(store)
            yield store
        if held_key:
            self._session.rewrite_file()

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
        allow_warnings: bool = False,
        seed: int = 0,
        out: str | Path | None = None,
        replace: bool = False,
    ) -> pd.DataFrame:
        """Choose texts, blank their topics and deal them into lists. Gives the categories that they cover.

        Args:
            name: The study.
            corpus: A loaded corpus that has its text.
            from_source: In place of a corpus, an experiment whose texts and slots are used again.
            referents: The number of texts of each type. Default: human=20,organisation=10,place=10,other=10.
            lists: The number of lists. Default: 5.
            min_gaps: The fewest gaps in a text. Default: 7.
            max_gaps: Cut texts to this many gaps, or with 0 not at all. Default: 10.
            allow_warnings: If too few texts are sound, add ones that have warnings. Otherwise the study has fewer.
            seed: The random seed.
            out: The folder for the files that you edit. Default: the study's name.
            replace: Start again, by default in the same folder.
        """
        from refvar.study.design import designing
        from refvar.study.design.selection import PAPER_REFERENTS
        from refvar.study.model import folder_in_project

        with self._moving_key(name) as store:
            folder = Path(out or folder_in_project(store, name) or name).expanduser()
            check_folder(folder)
            if from_source is not None and {corpus, lists, min_gaps, max_gaps} == {None} and not referents:
                designing.design_from_experiment(store, name, from_source, folder, replace)
            elif corpus is not None and from_source is None:
                given = {"lists": lists, "min_gaps": min_gaps, "max_gaps": max_gaps, "seed": seed}
                numbers = {key: number for key, number in given.items() if number is not None}
                plan = designing.Plan(
                    dict(referents or PAPER_REFERENTS), allow_warnings=allow_warnings, **numbers
                )
                designing.design_on_corpus(store, name, corpus, plan, folder, replace)
            else:
                raise RefvarError(
                    "Give either --corpus, with any options for choosing texts, or --from alone."
                )
            return designing.coverage(store, name)

    def redraw(
        self,
        name: str,
        tags: str | Sequence[str] = (),
        *,
        allow_warnings: bool = False,
        encoding: str | None = None,
    ) -> pd.DataFrame:
        """Drop texts or gaps and draw others, keeping your edits.

        Args:
            name: The study.
            tags: Texts (t3) or gaps (t5_2). With none, only the preview is brought up to date.
            allow_warnings: If no sound text is left, take one that has warnings.
            encoding: That of the study's topics.csv. Default: utf-8.
        """
        import pandas as pd

        from refvar.study.design.files import check_is_own_folder, write_preview
        from refvar.study.design.redrawing import redraw
        from refvar.study.folder import read_study
        from refvar.study.model import stored_study

        with self._session.open(write=True) as store:
            check_is_own_folder(store, name, Path(stored_study(store, name).folder))
            study = read_study(store, name, encoding)
            changes = redraw(store, study, listed(tags), encoding, allow_warnings) if tags else []
            write_preview(store, stored_study(store, name))
        return pd.DataFrame(changes, columns=["dropped", "drawn", "document"])

    @guarded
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
        """Write the pages that participants fill in, and index.html, which assigns them. Gives the lists' pages.

        Args:
            name: The study.
            out: The folder for the pages. Default: site/ in the study's folder.
            encoding: That of the study's topics.csv. Default: utf-8.
            datapipe: The id of a DataPipe experiment to send answers to. Without one, participants save a file.
            post_to: Another address that takes DataPipe's request.
            counter: Another address that hands out lists in turn.
            completion_code: Prolific's code, which is shown once the answers are stored.
            redirect: An address to go to once the answers are stored.
        """
        from refvar.study.collect.page import write_pages
        from refvar.study.collect.route import Completion, route_of
        from refvar.study.design.files import SITE, refresh_preview
        from refvar.study.folder import read_study

        route = route_of(name, datapipe, post_to, counter, Completion(completion_code, redirect))
        with self._session.open(write=True) as store:
            study = read_study(store, name, encoding)
            refresh_preview(store, name)
        return write_pages(study, Path(out or Path(study.folder, SITE)).expanduser(), route)

    @guarded
    def qualtrics(
        self,
        name: str,
        out: str | Path | None = None,
        *,
        encoding: str | None = None,
        completion_code: str | None = None,
        redirect: str | None = None,
    ) -> list[Path]:
        """Write the study as a survey that Qualtrics imports.

        Args:
            name: The study.
            out: The folder for the survey. Default: the study's folder.
            encoding: That of the study's topics.csv. Default: utf-8.
            completion_code: Prolific's code, with which the survey ends there.
            redirect: An address at which the survey ends.
        """
        from refvar.study.collect.qualtrics_survey import write_survey
        from refvar.study.collect.route import Completion
        from refvar.study.design.files import refresh_preview
        from refvar.study.folder import read_study

        completion = Completion(completion_code, redirect)
        with self._session.open(write=True) as store:
            study = read_study(store, name, encoding)
            refresh_preview(store, name)
        return write_survey(study, Path(out or study.folder).expanduser(), completion)

    def import_answers(
        self,
        name: str,
        paths: str | Path | Sequence[str | Path] = (),
        *,
        source: str | None = None,
        encoding: str | None = None,
        on_conflict: str = "stop",
    ) -> pd.DataFrame:
        """Read participants' answers, and label them by rules.

        Args:
            name: The study.
            paths: The page's files, Qualtrics or MTurk exports, folders or zips. With none, a dropped source returns.
            source: The source that gets the answers. Default: NAME_human.
            encoding: That of the CSV files, such as windows-1252. Default: utf-8.
            on_conflict: For different answers under one id: stop, keep-both, or replace those that are stored.
        """
        from refvar.study.collect.importing import import_answers

        with self._session.open(write=True) as store:
            return import_answers(store, name, list(map(Path, listed(paths))), source, encoding, on_conflict)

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
        """Put the lists to an LLM, and label its answers by rules. Run it again to resume.

        Args:
            name: The study.
            model: The model's name at the endpoint.
            source: The source that gets the answers. Default: NAME_llm.
            repetitions: The number of fresh conversations for each list.
            lists: Ask only this list.
            prompt: A file that takes the place of prompt.txt for this source.
            system: A file with a system prompt.
            per_text: Send one text a request, for a model with a short context.
            dry_run: Show the prompts and the number of requests, and send nothing.
            encoding: That of the study's topics.csv. Default: utf-8.
            base_url (str): An OpenAI-compatible endpoint. The key is $OPENAI_API_KEY.
            temperature (float): The sampling temperature. Default: the server's.
            top_p (float): The share of probability to sample from. Default: the server's.
            seed (int): Each request gets its own seed, which is made from this.
            max_tokens (int): The longest reply, in tokens.
            timeout (float): Seconds to wait for a reply.
            retries (int): Further tries after a rate limit, an error or a time-out.
            concurrency (int): Requests under way at once.
        """
        from refvar.llm import Endpoint
        from refvar.study.ask import asking
        from refvar.study.ask.job import Job, wording_in
        from refvar.study.folder import read_study

        def job_in(store: Store) -> Job:
            study = read_study(store, name, encoding)
            server = Endpoint(model, system=wording_in(system, study), **endpoint)
            written = source or f"{name}_llm"
            return Job(
                study, server, written, repetitions, listed(lists), per_text, wording_in(prompt, study)
            )

        if not dry_run:
            return asking.ask(self._session, job_in)
        with self._session.open(write=True) as store:
            return asking.planned_requests(store, job_in(store))

    def label(
        self, name: str, model: str | None = None, *, encoding: str | None = None, **endpoint: Any
    ) -> pd.DataFrame:
        """Give each answer a form, or flag it as unacceptable. Corrections stay.

        Args:
            name: The study.
            model: Label with this LLM, and not by rules.
            encoding: That of the study's topics.csv. Default: utf-8.
            base_url (str): An OpenAI-compatible endpoint. The key is $OPENAI_API_KEY.
            timeout (float): Seconds to wait for a reply.
            retries (int): Further tries after a rate limit, an error or a time-out.
            concurrency (int): Requests under way at once.
        """
        from refvar.labels.labelling import label
        from refvar.study.collected import answers_in_study
        from refvar.study.folder import read_study

        with self._session.open(write=True) as store:
            return label(store, answers_in_study(store, read_study(store, name, encoding)), model, endpoint)

    def review(
        self,
        name: str,
        *,
        out: str | Path | None = None,
        read: str | Path | None = None,
        reviewer: str | None = None,
        encoding: str | None = None,
    ) -> pd.DataFrame:
        """Check the labels in a spreadsheet.

        Args:
            name: The study.
            out: The .xlsx or .csv to write. Default: review.xlsx in the study's folder.
            read: Read the corrections in this file.
            reviewer: Who made the corrections.
            encoding: That of a CSV file that is read, such as windows-1252. Default: utf-8.
        """
        from refvar.labels.review import check_review_file, review
        from refvar.study.collected import answers_in_study
        from refvar.study.folder import read_study

        check_review_file(out, read)
        with self._session.open(write=True) as store:
            return review(
                store, answers_in_study(store, read_study(store, name)), out, read, reviewer, encoding
            )

    def folder(self, name: str, path: str | Path | None = None, *, encoding: str | None = None) -> Path:
        """Give the study's folder, or point the study to another.

        Args:
            name: The study.
            path: The folder to use from now on. Its files are read, or written if it has none.
            encoding: That of its topics.csv. Default: utf-8.
        """
        from refvar.study.folder import point_to
        from refvar.study.model import stored_study

        with self._session.open() if path is None else self._moving_key(name) as store:
            if path is not None:
                point_to(store, name, Path(path).expanduser(), encoding)
            return Path(stored_study(store, name).folder)
