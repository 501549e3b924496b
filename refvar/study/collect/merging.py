"""Decides what becomes of a submission whose id was seen before, so that nobody's answers replace another's."""

import hashlib
import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace

from refvar.errors import InputError, check_choice
from refvar.study.collect.entries import CHOICES
from refvar.study.collected import Submission

log = logging.getLogger("refvar")

ON_CONFLICT = ("stop", "keep-both", "replace")
# Someone decided these, and an export from before the decision does not show them.
LASTING_EXCLUSIONS = ("rejected", "preview_or_spam", "synthetic", "header_row")
STORED = "in the database"


@dataclass(frozen=True)
class Version:
    """A submission as one place has it. One that `is_final` cannot have been completed or reviewed since."""

    place: str
    submission: Submission
    is_final: bool = False


def _is_anonymous(submission: Submission) -> bool:
    return submission.participant == f"person_{submission.id}"


def _is_part_of(part: Submission, whole: Submission) -> bool:
    return part.answers.items() <= whole.answers.items()


def _is_same_go(earlier: Submission, later: Version) -> bool:
    new = later.submission
    if new.participant != earlier.participant and not _is_anonymous(new) and not _is_anonymous(earlier):
        return False
    if later.is_final:
        return (new.answers, new.details) == (earlier.answers, earlier.details)
    return _is_part_of(earlier, new) or _is_part_of(new, earlier)


def _as_another_submission(submission: Submission) -> Submission:
    """Another person's. Its new id follows from what it holds, so that importing it again adds nothing."""
    content = [submission.id, submission.participant, dict(submission.answers), dict(submission.details)]
    id = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:12]
    return replace(submission, id=id, participant=f"person_{id}")


def _combined(earlier: Version, later: Version) -> Version:
    """Two exports of one go: the fuller answers count, and so does a rejection."""
    old, new = earlier.submission, later.submission
    if len(new.answers) < len(old.answers):
        log.warning(
            "%s: the same submission has more answers %s, and those stay.", later.place, _where(earlier)
        )
        excluded = new.excluded if new.excluded in LASTING_EXCLUSIONS else old.excluded
        new = replace(new, answers=old.answers, list=old.list, excluded=excluded)
    if old.excluded in LASTING_EXCLUSIONS and new.excluded not in LASTING_EXCLUSIONS:
        log.warning(
            "%s: this looks like an older export. The submission is %s %s, and stays excluded. "
            "To undo that, import this file alone with --on-conflict replace.",
            later.place,
            old.excluded,
            _where(earlier),
        )
        new = replace(new, excluded=old.excluded)
    if old.excluded is None and new.excluded not in (None, *LASTING_EXCLUSIONS):
        if earlier.place == STORED:
            log.warning("%s: the submission was kept, and is now excluded as %s.", later.place, new.excluded)
        else:
            # Whichever file was read first, a response goes from unfinished to finished.
            new = replace(new, excluded=None)
    participant = old.participant if _is_anonymous(new) else new.participant
    # A numeric export has a choice's number where another had its words.
    worded = {
        name: old.details[name]
        for name in CHOICES
        if name in old.details and new.details.get(name, "").isdecimal()
    }
    details = {**old.details, **new.details, **worded}
    return replace(later, submission=replace(new, participant=participant, details=details))


def _where(version: Version) -> str:
    return STORED if version.place == STORED else f"at {version.place}"


class Merger:
    """Gathers in `read` what an import is to save."""

    def __init__(self, stored: Mapping[str, Submission], on_conflict: str) -> None:
        check_choice("--on-conflict", on_conflict, ON_CONFLICT)
        self._stored = {id: Version(STORED, submission) for id, submission in stored.items()}
        self._on_conflict = on_conflict
        # Which of two submissions with one id keeps it depends on their order, so a backup may have the other id.
        self._by_other_id = {_as_another_submission(one).id: one for one in stored.values()}
        self.read: dict[str, Version] = {}

    def _seen(self, id: str) -> Version | None:
        return self.read.get(id) or self._stored.get(id)

    def add(self, version: Version) -> None:
        if not self._seen(version.submission.id) and (same := self._by_other_id.get(version.submission.id)):
            renamed = replace(version.submission, id=same.id, participant=same.participant)
            version = replace(version, submission=renamed)
        separate = replace(version, submission=_as_another_submission(version.submission))
        if self._seen(separate.submission.id):
            version = separate
        earlier = self._seen(version.submission.id)
        if earlier and earlier.submission != version.submission:
            version = self._resolved(earlier, version, separate)
        self.read[version.submission.id] = version

    def _resolved(self, earlier: Version, later: Version, separate: Version) -> Version:
        if self._on_conflict == "replace" and earlier.place == STORED:
            log.warning("%s: replaces a different version %s.", later.place, STORED)
            return later
        if _is_same_go(earlier.submission, later):
            return _combined(earlier, later)
        if self._on_conflict == "keep-both":
            log.warning(
                "%s: kept beside the different submission with its id %s.", later.place, _where(earlier)
            )
            return separate
        correction = "use --on-conflict replace" if earlier.place == STORED else "import only the right one"
        raise InputError(
            f"{later.place}: the same submission is different {_where(earlier)}. If two people shared a browser "
            f"or an id, use --on-conflict keep-both. If it is a correction, {correction}."
        )
