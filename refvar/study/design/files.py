"""The researcher's preview, which also marks whose folder it is, and what a new design may overwrite there."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from refvar.db.connection import Store
from refvar.db.study_folders import KEY_FILE, PREVIEW, TOPICS, marked_owner
from refvar.errors import RefvarError
from refvar.files.delimited import column_name, find_layout, numbered_rows
from refvar.files.folders import write_set
from refvar.files.formats import without_formula_guard
from refvar.files.outputs import write_text
from refvar.files.tables import open_table
from refvar.study.design.material import MOST_WORDS
from refvar.study.design.selection import LAST_RESORT, Topic, read_draw
from refvar.study.folder import (
    INFORMATIVE_COLUMNS,
    TOPIC_COLUMNS,
    WORDING,
    OwnColumns,
    check_is_not_a_site,
    rendered,
)
from refvar.study.model import Study, Text, settings_of, stored_study, studies_in

log = logging.getLogger("refvar")

# By the names that passages.sql and topics.sql give them.
FLAWS = {
    LAST_RESORT: "The corpus had too few sound topics. Some of these gaps may not allow every form.",
    "long": "It has over 500 words.",
    "clutter": "It has captions, lists or other lines that are not prose.",
    "repeats": "It prints a sentence twice, as a pull quote does.",
    "dialogue": "It is from an interview or other talk, and does not show who speaks.",
    "disfluent": "It has hesitations or false starts.",
    "quotation": "It starts or ends inside a quotation.",
    "speaker": "The topic also speaks or is spoken to, as I, we or you.",
    "number": "Some gaps are plural and the topic is not, or the other way round.",
    "figures": "It refers to figures, tables or sections that are not shown.",
    "loose": "Some mentions seem to mean a part or a kind of the topic.",
    "generic": "The topic seems to be a kind of thing, which has no name and which a pronoun may not suit.",
}

# Within a study's folder, the one that holds only what participants may see.
SITE = "site"


def tag_of(text: Text) -> str:
    return text.gaps[0].name.rpartition("_")[0]


def _warnings(text: Text, topic: Topic | None, min_gaps: int) -> Iterator[str]:
    yield from (FLAWS[flaw] for flaw in (topic.flaws if topic else ()))
    if len(text.gaps) < min_gaps:
        yield f"It has fewer than {min_gaps} gaps."


def _to_do(text: Text, topic: Topic | None) -> Iterator[str]:
    """What topics.csv can mend."""
    if not text.pronouns:
        yield "It has no pronouns. Add them in topics.csv."
    if len(text.subject.split()) > MOST_WORDS:
        yield "The subject is long. Shorten it in topics.csv."
    if topic and not topic.is_named and not text.helper:
        yield "The topic has no name. Say what it is in a helper sentence."


def write_preview(store: Store, study: Study) -> None:
    draw, min_gaps = read_draw(store, study.name), settings_of(store, study.name).get("min_gaps", 0)
    topics = draw.topics if draw else {}
    warnings = {
        text.document: list(_warnings(text, topics.get(text.document), min_gaps)) for text in study.texts
    }
    to_do = {text.document: list(_to_do(text, topics.get(text.document))) for text in study.texts}
    page = rendered(
        PREVIEW,
        study=study,
        to_do=to_do,
        can_redraw=draw is not None,
        tag_of=tag_of,
        warnings=warnings,
        originals=dict(store.rows("SELECT slot, text FROM study_slots WHERE source = ?", [study.name])),
    )
    folder = Path(study.folder)
    write_text(folder / PREVIEW, page)
    warned, unfinished = (sum(map(bool, notes.values())) for notes in (warnings, to_do))
    log.info(
        "Read %s: %d of %d texts have warnings, and %d need your edits in %s.",
        *(folder / PREVIEW, warned, len(warnings), unfinished, TOPICS),
    )


def has_study_files(folder: Path) -> bool:
    return any((folder / file).exists() for file in (TOPICS, PREVIEW, KEY_FILE, *WORDING.values()))


def is_own_folder(store: Store, name: str, folder: Path) -> bool:
    if name not in studies_in(store, folder):
        return False
    return marked_owner(folder) in (None, stored_study(store, name).folder_mark)


def check_is_own_folder(store: Store, name: str, folder: Path) -> None:
    """A folder that no study uses will also do."""
    check_is_not_a_site(folder)
    if others := [study for study in studies_in(store, folder) if study != name]:
        raise RefvarError(f"{folder} is the folder of the study {others[0]}. Choose another with --out.")
    if has_study_files(folder) and not is_own_folder(store, name, folder):
        raise RefvarError(
            f"{folder} has the files of a study that is not this database's {name}, and they are never "
            "overwritten. Choose another folder, or move them away. "
            "If the project has moved, see `refvar study folder`."
        )


def refresh_preview(store: Store, name: str) -> None:
    """So that the researcher reads what participants will."""
    study = stored_study(store, name)
    if marked_owner(Path(study.folder)) == study.folder_mark:
        write_preview(store, study)


def delete_pages(study: Study) -> None:
    """The pages in its folder, which show texts that it no longer has."""
    stale = write_set(Path(study.folder, SITE), f"pages of {study.name}", {})
    stale += write_set(Path(study.folder), f"survey of {study.name}", {})
    if stale:
        log.warning(
            "Deleted %s, which had the old texts. Write them again, and replace any copies.", ", ".join(stale)
        )


def _topic_rows(path: Path, encoding: str | None) -> list[dict[str, str]]:
    frame = open_table(path, ("document",), encoding=encoding).frame()
    return [
        {column: without_formula_guard(cell) for column, cell in zip(frame.columns, row, strict=True)}
        for row in frame.itertuples(index=False)
    ]


def _typed_headings(path: Path, encoding: str | None) -> dict[str, str]:
    """Each column's heading as the researcher typed it, by the name that it is read under."""
    layout = find_layout(path, ("document",), encoding)
    _, headings = next(numbered_rows(path, replace(layout, header_line=layout.header_line - 1)))
    return {column_name(heading): without_formula_guard(heading) for heading in headings}


def own_columns(folder: Path, encoding: str | None) -> OwnColumns:
    """What the researcher added to topics.csv."""
    path = folder / TOPICS
    if not path.is_file():
        return {}
    rows, typed = _topic_rows(path, encoding), _typed_headings(path, encoding)
    return {
        typed[column]: {row["document"].strip(): row[column] for row in rows}
        for column in next(iter(rows), {})
        if column not in (*TOPIC_COLUMNS, *INFORMATIVE_COLUMNS)
    }
