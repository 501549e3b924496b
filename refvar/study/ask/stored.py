"""Keeps an LLM's replies in study_replies, or in a file while the database cannot take them."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from refvar.db.connection import Store
from refvar.errors import InputError, RefvarError
from refvar.files.outputs import replacing
from refvar.files.text import lines_of
from refvar.llm import Reply
from refvar.study.ask.job import Job, Request
from refvar.study.collected import check_source_is_free, claim_source

log = logging.getLogger("refvar")

# In a reply's settings for the record only. They follow from the seed, and show in the prompt.
RECORDED = ("seed_sent", "instructions")


class Row(NamedTuple):
    """The columns of study_replies, after the source."""

    list: str
    repetition: int
    model: str
    settings: str
    prompt: str
    reply: str
    finish_reason: str | None
    raw: str

    @property
    def request(self) -> Request:
        return Request(self.list, self.repetition, self.prompt)


def row_for(job: Job, request: Request, reply: Reply) -> Row:
    recorded = zip(RECORDED, (job.seed_for(request), job.instructions), strict=True)
    settings = json.dumps(job.settings | {name: value for name, value in recorded if value is not None})
    asked = (request.list, request.repetition, job.endpoint.model, settings, request.prompt)
    return Row(*asked, reply.text, reply.finish_reason, reply.raw)


def stored_replies(store: Store, source: str) -> dict[Request, Reply]:
    rows = store.rows(
        """SELECT list, repetition, prompt, reply, finish_reason, raw FROM study_replies
            WHERE source = ? ORDER BY list, repetition""",
        [source],
    )
    return {Request(*row[:3]): Reply(*row[3:]) for row in rows}


def shared_settings(settings: str) -> dict[str, Any]:
    """What all of a source's replies must have in common."""
    return {name: value for name, value in json.loads(settings).items() if name not in RECORDED}


def _difference(job: Job, list_name: str, model: str, settings: str, prompt: str) -> str | None:
    shared = shared_settings(settings)
    if model != job.endpoint.model:
        return f"from the model {model}, not {job.endpoint.model}"
    if shared != job.settings:
        return f"with the settings {json.dumps(shared)}, not {json.dumps(job.settings)}"
    if prompt not in job.prompts.get(list_name, ()):
        return f"to another prompt for list {list_name}: --prompt or the wording in {job.study.folder} has changed"
    return None


def check_source(store: Store, job: Job) -> None:
    """Refuse a source that is taken or that was asked differently."""
    check_source_is_free(store, job.study, job.source, "llm")
    for asked in store.rows(
        """SELECT list, model, min(settings), prompt FROM study_replies WHERE source = ?
            GROUP BY list, model, prompt ORDER BY ALL""",
        [job.source],
    ):
        if difference := _difference(job, *asked):
            raise RefvarError(
                f"{job.source} holds replies {difference}. Ask as before, or start another source with --source."
            )


def _stored_raw(store: Store, job: Job, request: Request) -> str | None:
    return store.value(
        "SELECT raw FROM study_replies WHERE source = ? AND list = ? AND repetition = ? AND prompt = ?",
        [job.source, *request],
    )


def save_replies(store: Store, job: Job, rows: Sequence[Row]) -> None:
    """All or none. Another process may have written to the source since it was last checked."""
    with store.transaction():
        check_source(store, job)
        # Claimed only with a reply, so that a mistyped model leaves no empty source behind.
        claim_source(store, job.study, job.source, "llm", f"Answers by {job.endpoint.model}")
        for row in rows:
            if _stored_raw(store, job, row.request) is not None:
                raise RefvarError(f"Another run is writing the same repetitions to {job.source}.")
            store.execute("INSERT INTO study_replies VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", [job.source, *row])


def _unstored_file(job: Job) -> Path:
    folder = Path(job.study.folder)
    return (folder if folder.is_dir() else Path()) / f"{job.source}.unstored"


def set_aside(job: Job, rows: Sequence[Row]) -> None:
    path = _unstored_file(job)
    earlier = path.read_bytes().splitlines() if path.is_file() else []
    lines = [*earlier, *(json.dumps(row._asdict()).encode() for row in rows)]
    with replacing(path) as temporary:
        temporary.write_bytes(b"\n".join(lines) + b"\n")
    log.warning("Replies that could not be stored: %d. They are in %s for the next run.", len(rows), path)


def take_in_set_aside(store: Store, job: Job) -> None:
    """Store those that fit the source. The others stay in the file."""
    path = _unstored_file(job)
    if not path.is_file():
        return
    try:
        rows = [Row(**json.loads(line)) for line in lines_of(path)]
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged. Repair it, or move it away to go on without it.") from error
    unfit = []
    for row in rows:
        stored = _stored_raw(store, job, row.request)
        if _difference(job, row.list, row.model, row.settings, row.prompt) or stored not in (None, row.raw):
            unfit.append(row)
        elif stored is None:
            save_replies(store, job, [row])
    if unfit:
        log.warning(
            "Replies in %s that were asked differently, or twice, and do not count: %d.", path, len(unfit)
        )
    else:
        path.unlink()
