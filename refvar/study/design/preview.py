"""Writes the researcher's preview: every text with its original wordings and warnings."""

import hashlib
import logging
import re
from collections.abc import Iterator
from pathlib import Path

from refvar.outputs import write_text
from refvar.store.connection import Store
from refvar.study.design.record import read_draw, settings_of
from refvar.study.design.selection import LAST_RESORT, Topic
from refvar.study.design.subjects import MOST_WORDS
from refvar.study.model import Study, Text
from refvar.study.rendering import rendered

log = logging.getLogger("refvar")

PREVIEW = "preview.html"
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
    "loose": "Some mentions seem to mean a part or a kind of the topic.",
    "generic": "The topic seems to be a kind of thing, which has no name and which a pronoun may not suit.",
}


def tag_of(text: Text) -> str:
    return text.gaps[0].name.rpartition("_")[0]


def owner_mark(study: Study) -> str:
    """Tells the folders of two studies apart, though they have one name and one design."""
    return hashlib.sha256(f"folder of {study.pseudonym_key}".encode()).hexdigest()[:16]


def marked_owner(folder: Path) -> str | None:
    page = (folder / PREVIEW).read_bytes() if (folder / PREVIEW).is_file() else b""
    found = re.search(rb'<meta name="refvar-study" content="(\w+)">', page)
    return found[1].decode() if found else None


def _warnings(text: Text, topic: Topic | None, min_gaps: int) -> Iterator[str]:
    yield from (FLAWS[flaw] for flaw in (topic.flaws if topic else ()))
    if len(text.gaps) < min_gaps:
        yield f"It has fewer than {min_gaps} gaps."
    if not text.pronouns:
        yield "It has no pronouns. Add them in topics.csv."
    if len(text.subject.split()) > MOST_WORDS:
        yield "The subject is long. Shorten it in topics.csv."
    if topic and not topic.is_named and not text.helper:
        yield "The topic has no name. Say what it is in a helper sentence."


def write_preview(store: Store, study: Study) -> None:
    draw, min_gaps = read_draw(store, study.name), settings_of(store, study.name).get("min_gaps", 0)
    warnings = {
        text.document: list(_warnings(text, draw.topics[text.document] if draw else None, min_gaps))
        for text in study.texts
    }
    page = rendered(
        PREVIEW,
        study=study,
        owner=owner_mark(study),
        can_redraw=draw is not None,
        tag_of=tag_of,
        warnings=warnings,
        originals=dict(store.rows("SELECT slot, text FROM study_slots WHERE source = ?", [study.name])),
    )
    folder = Path(study.folder)
    write_text(folder / PREVIEW, page)
    warned = sum(map(bool, warnings.values()))
    log.info("Read %s: %d of %d texts have warnings.", folder / PREVIEW, warned, len(warnings))
