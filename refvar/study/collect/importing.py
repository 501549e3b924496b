"""`refvar study import`: matches exported answers to the study's gaps, under pseudonyms."""

import hmac
import logging
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from refvar.db.connection import Store
from refvar.errors import InputError, RefvarError
from refvar.files.delimited import column_name
from refvar.files.text import plain_suffix
from refvar.readers.recognition import visible_files
from refvar.resources import sql_text
from refvar.study.collect import backup
from refvar.study.collect.entries import Entry
from refvar.study.collect.exports import read_entries
from refvar.study.collect.merging import Merger, Version
from refvar.study.collected import (
    Submission,
    claim_source,
    label_new_and_publish,
    save_submissions,
    stored_submissions,
)
from refvar.study.folder import read_study
from refvar.study.model import Study

log = logging.getLogger("refvar")

SUFFIXES = (".json", ".csv", ".tsv", ".xlsx")
# DataPipe writes this beside the answers.
DATASET_DESCRIPTION = "dataset_description.json"


class _Matcher:
    def __init__(self, study: Study) -> None:
        self.study, self.design_id = study, study.design_id
        self.from_before_a_redraw = 0
        self.from_other_studies: Counter[str] = Counter()
        self.gaps = {column_name(gap.name): gap.slot for text in study.texts for gap in text.gaps}

    def pseudonym(self, id: str) -> str:
        return hmac.new(self.study.pseudonym_key.encode(), id.encode(), "sha256").hexdigest()[:12]

    def submission(self, entry: Entry) -> Submission:
        name = self.study.name
        if entry.design not in (None, "", "{}", self.design_id, *self.study.earlier_designs):
            raise InputError(f"{entry.place}: these answers are to other texts than those of {name}.")
        if unknown := [gap for gap in entry.answers if not (gap in self.gaps or self.study.has_dropped(gap))]:
            raise InputError(
                f"{entry.place}: {name} has no gap named {', '.join(unknown[:5])}. Is it the right study?"
            )
        if not entry.answers:
            raise InputError(
                f"{entry.place}: no column is named after a gap of {name}, such as {next(iter(self.gaps))}."
            )
        if not entry.id:
            raise InputError(f"{entry.place}: the row has no id.")
        filled = {
            gap: " ".join(unicodedata.normalize("NFC", text).split())
            for gap, text in entry.answers.items()
            if text.strip()
        }
        answers = {self.gaps[gap]: text for gap, text in filled.items() if gap in self.gaps}
        self.from_before_a_redraw += len(answers) < len(filled)
        if entry.study and entry.study != name:
            self.from_other_studies[entry.study] += 1
        return Submission(
            self.pseudonym(entry.id),
            f"person_{self.pseudonym(entry.participant)}",
            self.study.list_of(answers),
            answers,
            entry.excluded,
            {detail: value for detail, value in entry.details.items() if value},
        )

    def warn(self) -> None:
        if self.from_before_a_redraw:
            log.warning(
                "%d submissions are from before a redraw of %s. Their answers to what was dropped are left out.",
                *(self.from_before_a_redraw, self.study.name),
            )
        for other, files in self.from_other_studies.items():
            log.warning(
                "%d files were saved by the pages of the study %r. It has the same gaps, so they count for %s.",
                *(files, other, self.study.name),
            )


def _files_in(folder: Path) -> list[Path]:
    files = [
        f for f in visible_files(folder) if plain_suffix(f) in SUFFIXES and f.name != DATASET_DESCRIPTION
    ]
    read = set(files)
    # A hidden folder, such as .git, is named once for all that it holds.
    skipped = [
        str(path.relative_to(folder))
        for path in sorted(folder.rglob("*"))
        if path not in read
        and (not path.is_dir() or path.name.startswith("."))
        and not any(part.startswith(".") for part in path.relative_to(folder).parent.parts)
    ]
    if skipped:
        log.warning(
            "%s: skipped %s. Answers are read from %s files that are not hidden or zipped.",
            folder,
            ", ".join(skipped),
            ", ".join(SUFFIXES),
        )
    return files


def _import_files(
    store: Store, study: Study, paths: Sequence[Path], source: str, encoding: str | None, on_conflict: str
) -> None:
    """All or nothing. `merging` decides what becomes of a submission that is already there."""
    files = [file for path in paths for file in (_files_in(path) if path.is_dir() else [path])]
    stored = stored_submissions(store, study, source)
    matcher, merger, problems = _Matcher(study), Merger(stored, on_conflict), []
    for file in files:
        try:
            entries = list(read_entries(file, matcher.gaps, encoding))
            for entry in entries:
                merger.add(Version(entry.place, matcher.submission(entry), entry.is_final))
            if not entries:
                log.warning("%s: skipped, since it has no rows of answers.", file)
        except InputError as error:
            problems += error.problems
    if problems or not merger.read:
        raise InputError(problems or f"{', '.join(map(str, paths))}: no answers to import.")

    matcher.warn()
    claim_source(store, study, source, "human")
    changed = [one.submission for id, one in merger.read.items() if one.submission != stored.get(id)]
    save_submissions(store, source, changed)
    new = len(merger.read.keys() - stored.keys())
    log.info(
        "Read %d submissions, of which %d are new and %d changed.", len(merger.read), new, len(changed) - new
    )
    if repeated := store.value(sql_text("study/repeated_submissions"), {"source": source}):
        log.warning("%d submissions repeat a list that the participant had done. All are counted.", repeated)


def _bring_back(store: Store, study: Study, source: str) -> None:
    kept = "FROM dropped_study_sources WHERE source = ? AND study = ?"
    if not store.value(f"INSERT INTO study_sources {kept}", [source, study.name]):
        raise RefvarError(
            f"Name the files to import. {study.name} has no dropped source {source} to bring back."
        )
    store.execute(f"DELETE {kept}", [source, study.name])
    gone = "SELECT count(*) FROM study_answers WHERE source = ? AND slot NOT IN ?"
    if left_out := store.value(gone, [source, list(study.list_by_slot)]):
        log.warning(
            "%d of its answers are to texts or gaps that a redraw dropped, and are left out.", left_out
        )


def import_answers(
    store: Store, name: str, paths: Sequence[Path], source: str | None, encoding: str | None, on_conflict: str
) -> pd.DataFrame:
    """Without `paths`, brings back a dropped source. Returns what each source that changed now holds."""
    backups = [path for path in paths if path.suffix.lower() == backup.ENDING]
    exports, usual = [path for path in paths if path not in backups], source or f"{name}_human"
    with store.transaction():
        study = read_study(store, name)
        changed = {backup.import_backup(store, study, path, source, on_conflict) for path in backups}
        if exports:
            _import_files(store, study, exports, usual, encoding, on_conflict)
        elif not backups:
            _bring_back(store, study, usual)
        label_new_and_publish(store, study)
    changed |= {usual} if exports or not backups else set()
    return store.frame(sql_text("study/submission_summary"), {"sources": sorted(changed), "study": name})
