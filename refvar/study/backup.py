"""Saves what a study's source has collected before it is dropped, and reads that file back."""

import hashlib
import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from refvar.errors import InputError
from refvar.outputs import write_text
from refvar.resources import sql_text
from refvar.store.connection import Store
from refvar.study.collect.merging import Merger, Version
from refvar.study.collected import Submission, claim_source, save_submissions, stored_submissions
from refvar.study.llm.stored import Row
from refvar.study.location import project_folder
from refvar.study.model import Study, stored_study
from refvar.tabular.text import ALWAYS_UTF8, open_text, reading

log = logging.getLogger("refvar")

# Not .json, so that importing a folder never brings back what was dropped.
ENDING = ".backup"
FORMAT = "refvar study answers 1"
_REPLY_COLUMNS = ", ".join(Row._fields)


class _Label(NamedTuple):
    """The columns of study_labels, after the study."""

    document: str
    text: str
    label: str
    labelled_by: str
    confidence: float | None
    is_correction: bool
    slot: str | None


@dataclass(frozen=True)
class _Backup:
    """What a file has for the study that it is read into."""

    study: str
    key_digest: str
    source: str
    kind: str
    credit: str | None
    submissions: list[Submission]
    replies: list[Row]
    labels: list[_Label]


def _key_digest(study: Study) -> str:
    return hashlib.sha256(study.pseudonym_key.encode()).hexdigest()


def _collected(store: Store, study: Study, source: str, kind: str, credit: str | None) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "study": study.name,
        "design": study.design_id,
        "key_digest": _key_digest(study),
        "source": source,
        "kind": kind,
        "credit": credit,
        # So that the file can be understood without the study.
        "texts": [
            {"document": text.document, "text": text.text, "slots": [gap.slot for gap in text.gaps]}
            for text in study.texts
        ],
        "submissions": [vars(one) for _, one in sorted(stored_submissions(store, source).items())],
        "replies": store.rows(
            f"SELECT {_REPLY_COLUMNS} FROM study_replies WHERE source = ? ORDER BY ALL", [source]
        ),
        "labels": store.rows(sql_text("study/labels_to_keep"), {"study": study.name, "source": source}),
    }


def _write(store: Store, study: Study, content: dict[str, Any]) -> Path:
    folder = Path(study.folder) if Path(study.folder).is_dir() else project_folder(store) or Path()
    paths = (folder / f"{content['source']}-{date.today()}-{number}{ENDING}" for number in count(1))
    path = next(path for path in paths if not path.exists())
    write_text(path, json.dumps(content, ensure_ascii=False, indent=1))
    return path


@contextmanager
def keeping_answers(store: Store, sources: Sequence[str]) -> Iterator[None]:
    """For a block that drops these sources. If their answers cannot be saved, nothing is dropped."""
    owned = store.rows(
        "SELECT study, source, kind, credit FROM study_sources WHERE list_contains(?::TEXT[], source) ORDER BY 2",
        [list(sources)],
    )
    studies = {name: stored_study(store, name) for name, *_ in owned}
    contents = [_collected(store, studies[name], *source) for name, *source in owned]
    with store.transaction():
        yield
        saved = [
            (one, _write(store, studies[one["study"]], one))
            for one in contents
            if one["submissions"] or one["replies"]
        ]
    for content, path in saved:
        log.warning(
            "The answers of %s are saved in %s. To bring them back, give that file to `refvar study import %s`.",
            *(content["source"], path, content["study"]),
        )


def _slots_still_there(content: dict[str, Any], study: Study) -> set[str]:
    """A redraw leaves every slot its meaning. Under any other design, a whole text must be as it was."""
    if content["design"] in (study.design_id, *study.earlier_designs):
        return set(study.list_by_slot)
    present = {text.identity for text in study.texts}
    unchanged = [text for text in content["texts"] if (text["text"], *text["slots"]) in present]
    return {slot for text in unchanged for slot in text["slots"]}


def _submissions(path: Path, content: dict[str, Any], study: Study, slots: set[str]) -> list[Submission]:
    saved = [Submission(**one) for one in content["submissions"]]
    if content["design"] == study.design_id:
        return saved
    submissions, left_out = [], 0
    for one in saved:
        answers = {slot: text for slot, text in one.answers.items() if slot in slots}
        left_out += len(one.answers) - len(answers)
        if answers or not one.answers:
            submissions.append(replace(one, answers=answers, list=study.list_of(answers)))
    if not slots or (saved and not submissions):
        raise InputError(f"{path}: these answers are to other texts than those of {study.name}.")
    if left_out:
        log.warning(
            "%s is from before a redraw or a new design. %d of its answers are to texts or gaps that %s no "
            "longer has, and are left out.",
            *(path, left_out, study.name),
        )
    return submissions


def _labels(content: dict[str, Any], study: Study, slots: set[str]) -> list[_Label]:
    """Under the names that their texts have now."""
    document_of = {gap.slot: text.document for text in study.texts for gap in text.gaps}
    renamed = {
        text.get("document"): document_of[slot]
        for text in content["texts"]
        for slot in slots.intersection(text["slots"])
    }
    saved = (_Label(*label) for label in content.get("labels", ()))
    return [one._replace(document=renamed[one.document]) for one in saved if one.document in renamed]


def _read(path: Path, study: Study) -> _Backup:
    try:
        with reading(path), open_text(path, ALWAYS_UTF8) as file:
            content = json.load(file)
        if content["format"] != FORMAT:
            raise InputError(f"{path} was saved by a newer refvar. Upgrade refvar.")
        slots = _slots_still_there(content, study)
        return _Backup(
            **{name: content[name] for name in ("study", "key_digest", "source", "kind", "credit")},
            submissions=_submissions(path, content, study, slots),
            replies=[Row(*reply) for reply in content["replies"]],
            labels=_labels(content, study, slots),
        )
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged, or is no file that `refvar drop` saved.") from error


def _restore_labels(store: Store, study: Study, labels: list[_Label]) -> None:
    """Where the study has labels for a wording, they are the later word on it."""
    labelled = set(store.rows("SELECT document, text FROM study_labels WHERE study = ?", [study.name]))
    for label in labels:
        if (label.document, label.text) not in labelled:
            store.execute(f"INSERT INTO study_labels VALUES (?{', ?' * len(label)})", [study.name, *label])


def _restore_replies(store: Store, source: str, replies: list[Row]) -> None:
    present = {
        Row(*row)
        for row in store.rows(f"SELECT {_REPLY_COLUMNS} FROM study_replies WHERE source = ?", [source])
    }
    new = [row for row in replies if row not in present]
    # Only if one set holds the other are both known to have been asked in the same way.
    if new and not present.issubset(replies):
        raise InputError(f"{source} has other replies by now. Give these a name of their own with --source.")
    for row in new:
        store.execute(f"INSERT INTO study_replies VALUES (?{', ?' * len(row)})", [source, *row])
    log.info(
        "Brought back %d replies. If their run had stopped and the study is unchanged, "
        "the same `refvar study ask` reads them and resumes.",
        len(new),
    )


def restore(store: Store, study: Study, path: Path, source: str | None, on_conflict: str) -> str:
    """Add the file's answers to `source`, or to the one that they came from, and return its name."""
    saved = _read(path, study)
    if saved.study != study.name and not source:
        raise InputError(
            f"{path} is from the study {saved.study}. To add it to {study.name}, name a source with --source."
        )
    source = source or saved.source
    claim_source(store, study, source, saved.kind, saved.credit)
    if saved.replies:
        _restore_replies(store, source, saved.replies)
    merger = Merger(stored_submissions(store, source), on_conflict)
    for submission in saved.submissions:
        merger.add(Version(str(path), submission))
    save_submissions(store, source, [version.submission for version in merger.read.values()])
    _restore_labels(store, study, saved.labels)
    log.info("Read %d submissions into %s.", len(merger.read), source)
    if saved.kind == "human" and saved.key_digest != _key_digest(study):
        log.warning(
            "%s has other pseudonyms than %s, so importing the files behind it too would count them twice.",
            *(path.name, study.name),
        )
    return source
