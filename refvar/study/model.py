"""A study as its participants meet it: lists of texts with gaps."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from refvar.db.connection import Store
from refvar.db.study_folders import folder_at, project_folder
from refvar.errors import RefvarError
from refvar.labels.texts import Topic
from refvar.study.page_words import ENGLISH, PAGE_WORDS, read_page_words


def stored_path(store: Store, folder: Path) -> str:
    whole, project = folder.expanduser().resolve(), project_folder(store)
    # On Windows, another drive has no relative path.
    with suppress(ValueError):
        if project:
            return Path(os.path.relpath(whole, project)).as_posix()
    return str(whole)


def studies_in(store: Store, folder: Path) -> list[str]:
    """The studies of this database whose folder it is."""
    stored = store.rows("SELECT study, folder FROM study_records ORDER BY study")
    return [study for study, path in stored if folder_at(store, path) == folder.resolve()]


def folder_in_project(store: Store, study: str) -> Path | None:
    """None if there is no such study, or its whole path is stored and so may be another project's."""
    stored = store.value("SELECT folder FROM study_records WHERE study = ?", [study])
    return None if stored is None or Path(stored).is_absolute() else folder_at(store, stored)


@dataclass(frozen=True)
class Gap:
    slot: str
    # The field in a form, unique in the study.
    name: str
    # What follows REF in a prompt, unique in the list.
    code: str
    start: int
    end: int


@dataclass(frozen=True)
class Text:
    document: str
    subject: str
    pronouns: str
    helper: str
    text: str
    gaps: list[Gap]

    @property
    def topic(self) -> Topic:
        return Topic(self.subject, self.pronouns, self.helper, self.text)

    @property
    def subject_line(self) -> str:
        return self.topic.subject_line

    @property
    def identity(self) -> tuple[str, ...]:
        """The same in any design that has this passage with these gaps, whatever its tag and list."""
        return (self.text, *(gap.slot for gap in self.gaps))

    def pieces(self) -> Iterator[str | Gap]:
        done = 0
        for gap in self.gaps:
            yield self.text[done : gap.start]
            yield gap
            done = gap.end
        yield self.text[done:]


@dataclass(frozen=True)
class Study:
    name: str
    corpus: str | None
    folder: str
    instructions: str
    # The whole of what an LLM is told before the texts, including how to lay out its answers.
    llm_instructions: str
    consent: str
    # The content of page_words.txt.
    page_words: str
    key_digest: str
    folder_mark: str
    lists: dict[str, list[Text]]
    # Its ids before each redraw. A tag that it still has meant the same gap then.
    earlier_designs: Sequence[str] = ()
    # The texts (t3) and gaps (t5_2) that those redraws dropped.
    dropped_tags: Sequence[str] = ()
    # The slot that each gap name meant in the designs that `--replace` ended.
    earlier_gaps: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def words(self) -> dict[str, str]:
        return read_page_words(self.page_words, Path(self.folder, PAGE_WORDS))

    @property
    def used_tags(self) -> list[str]:
        """Every gap name and dropped text that it has ever had. None may be given to anything else."""
        return [
            *(gap.name for text in self.texts for gap in text.gaps),
            *self.dropped_tags,
            *self.earlier_gaps,
        ]

    @property
    def design_id(self) -> str:
        """Pages carry this, since the gaps of any two studies have the same names."""
        gaps = sorted(f"{gap.name}={gap.slot}" for text in self.texts for gap in text.gaps)
        # The letter stops a spreadsheet from reading it as a number.
        return "d" + hashlib.sha256("\n".join(gaps).encode()).hexdigest()[:12]

    @property
    def texts(self) -> list[Text]:
        return [text for texts in self.lists.values() for text in texts]

    @cached_property
    def list_by_slot(self) -> dict[str, str]:
        return {gap.slot: name for name, texts in self.lists.items() for text in texts for gap in text.gaps}

    def list_of(self, slots: Iterable[str]) -> str | None:
        """The list, or lists, of a submission that answers these slots."""
        return ", ".join(sorted({self.list_by_slot[slot] for slot in slots})) or None

    def has_dropped(self, gap_name: str) -> bool:
        return gap_name in self.dropped_tags or gap_name.partition("_")[0] in self.dropped_tags


def plain_name(list_name: str) -> str:
    """A list's name as a file or a survey's block can have it."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", list_name)


def stored_study(store: Store, name: str) -> Study:
    found = store.rows(
        """SELECT corpus, folder, instructions, llm_instructions, consent, page_words, key_digest, folder_mark, settings
            FROM study_records WHERE study = ?""",
        [name],
    )
    if not found:
        known = ", ".join(store.column("SELECT study FROM study_records ORDER BY 1")) or "none yet"
        raise RefvarError(f"There is no study named {name!r}. Studies: {known}. See `refvar study design`.")
    gaps: dict[str, list[tuple]] = {}
    for document, *gap in store.rows(
        """SELECT document, slot, gap_name, gap_number, start_char, end_char FROM study_slots
            WHERE source = ? ORDER BY start_char""",
        [name],
    ):
        gaps.setdefault(document, []).append(tuple(gap))
    lists: dict[str, list[Text]] = {}
    for list_name, number, document, subject, pronouns, helper, text in store.rows(
        """SELECT list, number, document, subject, pronouns, helper, text FROM study_texts
            WHERE study = ? ORDER BY position""",
        [name],
    ):
        own = [
            Gap(slot, gap_name, f"{number}_{place}", start, end)
            for slot, gap_name, place, start, end in gaps[document]
        ]
        lists.setdefault(list_name, []).append(Text(document, subject, pronouns, helper, text, own))
    corpus, folder, instructions, llm_instructions, consent, page_words, key_digest, mark, written = found[0]
    settings = json.loads(written)
    return Study(
        name,
        corpus,
        str(folder_at(store, folder)),
        instructions,
        llm_instructions,
        consent,
        page_words or ENGLISH,
        key_digest,
        mark,
        lists,
        settings.get("draw", {}).get("earlier_designs", ()),
        settings.get("draw", {}).get("dropped_tags", ()),
        settings.get("earlier_gaps", {}),
    )


def settings_of(store: Store, name: str) -> dict[str, Any]:
    settings: dict[str, Any] = json.loads(
        store.value("SELECT settings FROM study_records WHERE study = ?", [name])
    )
    return settings


def save_setting(store: Store, name: str, setting: str, value: object) -> None:
    settings = settings_of(store, name) | {setting: value}
    store.execute("UPDATE study_records SET settings = ? WHERE study = ?", [json.dumps(settings), name])


def unused_number(tags: Iterable[str], prefix: str) -> int:
    """One more than any number that follows the prefix, as 3 does t in t3_2."""
    found = (re.match(rf"{re.escape(prefix)}(\d+)(_|$)", tag) for tag in tags)
    return max((int(number[1]) for number in found if number), default=0) + 1
