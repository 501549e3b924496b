"""`refvar study import`: matches exported answers to the study's gaps, under pseudonyms."""

import hmac
import html
import logging
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from refvar.db.connection import Store
from refvar.db.study_folders import KEY_FILE, save_key, stored_key, warn_of_held_keys
from refvar.errors import InputError, RefvarError
from refvar.files.delimited import column_name
from refvar.resources import sql_text
from refvar.study.collect import backup
from refvar.study.collect.entries import CHOICES, Entry
from refvar.study.collect.exports import read_entries
from refvar.study.collect.finding import answer_files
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

# More under one id are likely to be several people's.
MOST_GOES = 2


class _Matcher:
    def __init__(self, study: Study, key: str) -> None:
        self.study, self.design_id, self._key = study, study.design_id, key
        self.from_before_a_redraw = 0
        self.from_other_studies: Counter[str] = Counter()
        self.gaps = {column_name(gap.name): gap.slot for text in study.texts for gap in text.gaps}

    def pseudonym(self, id: str) -> str:
        return hmac.new(self._key.encode(), id.encode(), "sha256").hexdigest()[:12]

    def _masked_time(self, entry: Entry) -> int | None:
        """The true time would tell anyone with a platform's records whose pseudonym this is."""
        second = entry.finished_second
        return second and second + int(self.pseudonym(f"time of {entry.participant}"), 16)

    def _as_stored(self, detail: str, value: str) -> str:
        """A translated survey exports the words that people saw, and they type their own digits."""
        choices, seen = CHOICES.get(detail, ()), html.unescape(value).casefold()
        if detail == "age":
            age = value.strip()
            return "".join(str(int(digit)) for digit in age) if age.isdecimal() else age
        if value in choices:
            return value
        return next((choice for choice in choices if self.study.words[choice].casefold() == seen), value)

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
            {detail: self._as_stored(detail, value) for detail, value in entry.details.items() if value},
            self._masked_time(entry),
            entry.is_only_list,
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


def _key_of(store: Store, study: Study) -> str:
    if key := stored_key(store, study.name):
        warn_of_held_keys(store)
        return key
    sources = "FROM study_sources UNION ALL BY NAME FROM dropped_study_sources"
    has_people = store.rows(f"FROM ({sources}) WHERE study = ? AND kind = 'human'", [study.name])
    if has_people or not Path(study.folder).is_dir():
        raise RefvarError(
            f"{Path(study.folder, KEY_FILE)} is missing, or is another study's. Without the key to the pseudonyms, "
            f"those who are in {study.name} already would be counted twice. Put it back, or see `refvar study folder`."
        )
    # Nobody has a pseudonym yet.
    return save_key(store, study.name, None)


def _entries_in(
    paths: Sequence[Path], gap_names: Collection[str], encoding: str | None, problems: list[str]
) -> list[Entry]:
    entries = []
    with answer_files(paths) as found:
        for file in found.files:
            try:
                read = [
                    replace(one, place=found.named(one.place))
                    for one in read_entries(file, gap_names, encoding)
                ]
                if not read:
                    log.warning("%s: skipped, since it has no rows of answers.", found.named(str(file)))
                entries += read
            except InputError as error:
                problems += map(found.named, error.problems)
    originals = {entry.id for entry in entries if not entry.is_derived}
    return [entry for entry in entries if not (entry.is_derived and entry.id in originals)]


def _note_times(store: Store, source: str, submissions: Sequence[Submission]) -> None:
    """Also of those that are unchanged, since an earlier file may have had no time."""
    store.execute(
        """UPDATE study_submissions SET masked_time = coalesce(noted.time, masked_time), is_only_list = noted.is_only
            FROM (SELECT unnest(?) AS id, unnest(?::BIGINT[]) AS time, unnest(?) AS is_only) AS noted
            WHERE source = ? AND submission = noted.id""",
        [
            [one.id for one in submissions],
            [one.masked_time for one in submissions],
            [one.is_only_list for one in submissions],
            source,
        ],
    )


def _exclude_repeats(store: Store, source: str) -> None:
    store.execute(sql_text("study/mark_repeats"), {"source": source})
    [(repeats, untimed, most)] = store.rows(sql_text("study/repeats"), {"source": source})
    if repeats:
        log.warning(
            "%d submissions are by someone who had already taken part. Only the first counts.", repeats
        )
    if most > MOST_GOES:
        log.warning(
            "%d submissions have one participant id. If several people were sent one link, give each an id of their "
            "own in the files, and import them with --on-conflict replace.",
            most,
        )
    if untimed:
        log.warning(
            "For %d of them the order of import decided, since a time is missing or is not written like "
            "2026-01-31 09:00. If a spreadsheet has respelt the dates, import the original file.",
            untimed,
        )


def _import_files(
    store: Store, study: Study, paths: Sequence[Path], source: str, encoding: str | None, on_conflict: str
) -> None:
    """All or nothing. `merging` decides what becomes of a submission that is already there."""
    stored, problems = stored_submissions(store, study, source), list[str]()
    matcher, merger = _Matcher(study, _key_of(store, study)), Merger(stored, on_conflict)
    for entry in _entries_in(paths, matcher.gaps, encoding, problems):
        try:
            merger.add(Version(entry.place, matcher.submission(entry), entry.is_final))
        except InputError as error:
            problems += error.problems
    if problems or not merger.read:
        raise InputError(problems or f"{', '.join(map(str, paths))}: no answers to import.")

    matcher.warn()
    claim_source(store, study, source, "human")
    changed = [one.submission for id, one in merger.read.items() if one.submission != stored.get(id)]
    # The order stands in for a missing time, and pages that wrote none are older than those that do.
    save_submissions(store, source, sorted(changed, key=lambda one: one.masked_time is not None))
    _note_times(store, source, [one.submission for one in merger.read.values()])
    new = len(merger.read.keys() - stored.keys())
    log.info(
        "Read %d submissions, of which %d are new and %d changed.", len(merger.read), new, len(changed) - new
    )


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
        changed |= {usual} if exports or not backups else set()
        for one in sorted(changed):
            _exclude_repeats(store, one)
        label_new_and_publish(store, study)
    return store.frame(sql_text("study/submission_summary"), {"sources": sorted(changed), "study": name})
