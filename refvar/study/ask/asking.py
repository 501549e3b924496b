"""Puts a study's lists to an LLM, and keeps every reply so that a run can resume."""

import hashlib
import logging
import math
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Event

import pandas as pd
from filelock import FileLock, Timeout

from refvar.db.connection import Store
from refvar.errors import RefvarError
from refvar.llm import Failure, Reply, send_in_batches
from refvar.progress import tracked
from refvar.session import Session
from refvar.study.ask import stored
from refvar.study.ask.job import Job, Request
from refvar.study.ask.outcome import save_answers
from refvar.study.ask.replies import advice_on_context, was_prompt_cut
from refvar.study.collected import label_new_and_publish

log = logging.getLogger("refvar")

# Seconds to wait for the database before anything is paid for. After that, a run waits as long as it takes.
FIRST_WAIT = 60.0

Step = Callable[[], AbstractContextManager[Store]]


def _unasked(store: Store, job: Job) -> list[Request]:
    stored.check_source(store, job)
    replies = stored.stored_replies(store, job.source)
    return [request for request in job.requests if request not in replies]


def planned_requests(store: Store, job: Job) -> pd.DataFrame:
    """One row a prompt: its list, and how often `ask` would send it."""
    waiting = Counter((name, prompt) for name, _, prompt in _unasked(store, job))
    rows = [
        (name, waiting[name, prompt], prompt) for name in job.chosen_lists for prompt in job.prompts[name]
    ]
    plan = pd.DataFrame(rows, columns=["list", "requests", "prompt"])
    return plan.assign(system=job.endpoint.system) if job.endpoint.system else plan


def _design(store: Store, job: Job) -> list[tuple[str, ...]]:
    return store.rows(
        "SELECT slot, gap_name, gap_number FROM study_slots WHERE source = ? ORDER BY ALL", [job.study.name]
    )


@contextmanager
def _step(session: Session, job: Job, design: list[tuple[str, ...]]) -> Iterator[Store]:
    """The store, if no other process has changed what the job's marks stand for."""
    with session.step(math.inf) as store:
        if _design(store, job) != design:
            raise RefvarError(f"The texts or gaps of {job.study.name} were changed while it was being asked.")
        yield store


def _warn_if_cut(job: Job, replies: Sequence[tuple[Request, Reply]]) -> bool:
    for request, reply in replies:
        if was_prompt_cut(request.prompt, job.endpoint.system, reply):
            log.warning(
                "The server read %d tokens of a prompt of %d words, so it seems to cut prompts. "
                "To avoid that, stop the run, and %s under another --source.",
                *(reply.prompt_tokens, len(request.prompt.split()), advice_on_context(job.per_text)),
            )
            return True
    return False


def _send(step: Step, job: Job, requests: Sequence[Request]) -> Iterator[tuple[Request, Failure | None]]:
    """Yield each request once its reply is stored, or with its failure. A reply that is not stored is set aside."""
    stop, has_warned = Event(), False
    storing_fault: RefvarError | None = None
    unstored: list[stored.Row] = []
    batches = send_in_batches(
        job.endpoint,
        {request: request.prompt for request in requests},
        seeds={request: job.seed_for(request) for request in requests},
        stop=stop,
        rescue=lambda request, reply: unstored.append(stored.row_for(job, request, reply)),
    )
    try:
        with closing(batches):
            for batch in batches:
                replies = [(request, outcome) for request, outcome in batch if isinstance(outcome, Reply)]
                unstored += [stored.row_for(job, *pair) for pair in replies]
                if unstored and not storing_fault:
                    try:
                        with step() as store:
                            stored.save_replies(store, job, unstored)
                            unstored.clear()
                    except RefvarError as error:
                        storing_fault = error
                        stop.set()
                if not storing_fault:
                    has_warned = has_warned or _warn_if_cut(job, replies)
                    yield from (
                        (request, one if isinstance(one, Failure) else None) for request, one in batch
                    )
    finally:
        if unstored:
            stored.set_aside(job, unstored)
    if storing_fault:
        raise storing_fault


@contextmanager
def _taking_turns(job: Job, database_file: Path | None) -> Iterator[None]:
    """Two runs for one source would pay for the same requests twice. A killed process gives up the lock."""
    with ExitStack() as held:
        # Without a lock, a second reply to one request is still refused when it comes to be stored.
        with suppress(OSError):
            if database_file:
                name = hashlib.sha256(bytes(database_file / job.source)).hexdigest()[:16]
                lock = FileLock(Path(tempfile.gettempdir()) / f"refvar-{name}.lock")
                try:
                    held.enter_context(lock.acquire(blocking=False))
                except Timeout:
                    log.warning("Another run is asking for %s. Waiting for it to finish.", job.source)
                    held.enter_context(lock)
        yield


def ask(session: Session, job_in: Callable[[Store], Job]) -> pd.DataFrame:
    """Ask until each list has its repetitions, and store the answers as a source. One row a list."""
    with session.step(FIRST_WAIT) as store:
        job = job_in(store)
        step = partial(_step, session, job, _design(store, job))
    with _taking_turns(job, session.path):
        with step() as store:
            stored.check_source(store, job)
            stored.take_in_set_aside(store, job)
            requests = _unasked(store, job)
            earlier = store.value("SELECT count(*) FROM study_replies WHERE source = ?", [job.source])
        sent: dict[Request, Failure | None] = {}
        try:
            for request, failure in tracked(_send(step, job, requests), "Asking", len(requests)):
                sent[request] = failure
        except RefvarError as error:
            lines = [str(error)]
            if "context" in lines[0].lower() and not job.per_text:
                lines.append("If a list is too long for the model, try --per-text.")
            if kept := earlier + sum(failure is None for failure in sent.values()):
                lines.append(f"Replies stored so far: {kept}. The same command resumes.")
            raise RefvarError("\n".join(lines)) from error
        with step() as store:
            stored.check_source(store, job)
            summary = save_answers(store, job, sent)
            label_new_and_publish(store, job.study)
    if summary["answers"].any():
        log.info("The answers are in the source %s.", job.source)
    elif summary["stored"].any():
        log.warning("No reply filled a gap. The study_replies table has what the model wrote.")
    return summary
