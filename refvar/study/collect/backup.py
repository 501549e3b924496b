"""Imports a .backup file, in which `refvar drop` of earlier releases saved a source's answers."""

import json
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from refvar.db.connection import Store
from refvar.errors import InputError
from refvar.files.text import lines_of
from refvar.study.collect.merging import Merger, Version
from refvar.study.collected import Submission, claim_source, save_submissions, stored_submissions
from refvar.study.model import Study

log = logging.getLogger("refvar")

ENDING = ".backup"


def _restore(store: Store, study: Study, saved: Any, path: Path, source: str, on_conflict: str) -> None:
    # A redraw leaves every slot its meaning. Under any other design, a whole text must be as it was.
    is_same_design = saved["design"] in (study.design_id, *study.earlier_designs)
    present = {text.identity for text in study.texts}
    document_now = {gap.slot: text.document for text in study.texts for gap in text.gaps}
    document_then = {
        slot: text.get("document")
        for text in saved["texts"]
        for slot in document_now.keys() & text["slots"]
        if is_same_design or (text["text"], *text["slots"]) in present
    }
    if not document_then:
        raise InputError(f"{path}: these answers are to other texts than those of {study.name}.")
    claim_source(store, study, source, saved["kind"], saved["credit"])

    replies = set(store.rows("SELECT * EXCLUDE (source) FROM study_replies WHERE source = ?", [source]))
    if replies and replies != set(map(tuple, saved["replies"])):
        raise InputError(f"{source} has other replies by now. Give these a name of their own with --source.")
    for reply in [] if replies else saved["replies"]:
        store.execute("INSERT INTO study_replies VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", [source, *reply])

    merger, left_out = Merger(stored_submissions(store, study, source), on_conflict), 0
    for one in (Submission(**fields) for fields in saved["submissions"]):
        answers = {slot: text for slot, text in one.answers.items() if slot in document_then}
        left_out += len(one.answers) - len(answers)
        if answers or not one.answers:
            merger.add(Version(str(path), replace(one, answers=answers, list=study.list_of(answers))))
    save_submissions(store, source, [version.submission for version in merger.read.values()])
    if left_out:
        log.warning(
            "%s: %d of its answers are to texts or gaps that are gone, and are left out.", path, left_out
        )

    # Where the study has labels for a wording, they are the later word on it.
    labelled = set(store.rows("SELECT document, text FROM study_labels WHERE study = ?", [study.name]))
    renamed = {then: document_now[slot] for slot, then in document_then.items()}
    for document, text, *label in saved.get("labels", ()):
        if document in renamed and (renamed[document], text) not in labelled:
            row = [study.name, renamed[document], text, *label]
            store.execute("INSERT INTO study_labels VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
    if saved["kind"] == "human" and saved["key_digest"] != study.key_digest:
        log.warning(
            "%s has other pseudonyms than %s, so importing the files behind it too would count them twice.",
            *(path.name, study.name),
        )


def import_backup(store: Store, study: Study, path: Path, source: str | None, on_conflict: str) -> str:
    """Add the file's answers to `source`, or to the one that they came from, and return its name."""
    try:
        saved = json.loads("".join(lines_of(path)))
        if saved["study"] != study.name and not source:
            raise InputError(
                f"{path} is from the study {saved['study']}. To add it to {study.name}, name a source with --source."
            )
        _restore(store, study, saved, path, source or saved["source"], on_conflict)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged, or is no file that `refvar drop` saved.") from error
    return source or saved["source"]
