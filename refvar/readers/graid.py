"""Multi-CAST's GRAID tables: one row per word, zeros included, with its referent in `refind`."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from refvar.db.connection import Store
from refvar.errors import InputError
from refvar.files.delimited import records
from refvar.readers.corpus.document import GLOSSES, Document, Passage, Placement, Span, quoted
from refvar.readers.corpus.loading import Format, Parser, load_corpus
from refvar.readers.request import Reader, Request

log = logging.getLogger("refvar")

REQUIRED = ("text", "gword", "graid", "gform", "ganim", "gfunc")
GLOSS_COLUMNS = ("gform", "ganim", "gfunc", "gloss", "isnref")
ZEROS = ("0", "f0")
# What makes a row a mention in a text that has no refind.
NOMINALS = (*ZEROS, "pro", "np", "refl")
ABOUT_TEXTS = "texts.csv"

Row = dict[str, str]


@dataclass
class Part:
    """The rows that one file has of one text, each with its line."""

    path: Path
    rows: list[tuple[int, Row]] = field(default_factory=list)

    def utterances(self) -> list[int]:
        return [int(row["uid"]) for _, row in self.rows if re.fullmatch(r"[0-9]{1,9}", row.get("uid", ""))]


@cache
def _form_parts(gform: str) -> tuple[str, ...]:
    """= and - mark a clitic and an affix."""
    return tuple(re.sub("[=-]", "", gform).split("_"))


def _in_order(parts: list[Part]) -> list[Part]:
    """The parts of a text by their utterance numbers, which must not overlap."""
    ordered = sorted(parts, key=lambda part: part.utterances()[:1])
    for earlier, later in pairwise(ordered):
        if (
            not (earlier.utterances() and later.utterances())
            or later.utterances()[0] <= earlier.utterances()[-1]
        ):
            line, row = later.rows[0]
            raise InputError(
                f"{later.path}:{line}: the text {quoted(row['text'])} is also in {earlier.path}, "
                "and its uid does not go on from there. Load each part of a text once."
            )
    return ordered


def _described_texts(folder: Path, encoding: str | None) -> dict[str, Row]:
    """The published repositories keep texts.csv one folder above the tables."""
    for path in (folder / ABOUT_TEXTS, folder.resolve().parent / ABOUT_TEXTS):
        if path.is_file():
            return {row["id"]: row for _, row in records(path, ["id"], encoding=encoding)}
    return {}


def _placement(rows: Sequence[Row]) -> tuple[Placement, list[int]]:
    """The sentences, and which rows are nodes: words, zeros, and the clauses that have a referent."""
    # Where ## is not used, as in Persian, # opens every clause.
    opener = "##" if any(row["graid"].startswith("##") for row in rows) else "#"
    texts, places, empty_nodes = [""], [], {}
    nodes: list[int] = []
    words = empties = 0
    for number, row in enumerate(rows):
        if row["graid"].startswith(opener) and words + empties:
            texts.append("")
            words = empties = 0
        is_boundary = row["graid"].startswith(("#", "%"))
        if is_boundary and not row.get("refind"):
            continue
        if is_boundary or _form_parts(row["gform"])[-1] in ZEROS:
            empties += 1
            empty_nodes[len(nodes)] = f"{words}.{empties}"
            start = len(texts[-1])
        else:
            words, empties = words + 1, 0
            texts[-1] += " " * bool(texts[-1])
            start = len(texts[-1])
            texts[-1] += row["gword"]
        places.append((len(texts) - 1, words, start, len(texts[-1])))
        nodes.append(number)
    sentences, word_numbers, starts, ends = np.array(places, np.int64).reshape(-1, 4).T
    return Placement(texts, sentences, word_numbers, starts, ends, empty_nodes), nodes


def _parse(parts: list[Part], passage: Passage, about: Row, has_chains: bool, base: int) -> Document:
    passage.check_length("Split it into several texts")
    lines, rows = zip(*(numbered for part in parts for numbered in part.rows), strict=True)
    placement, nodes = _placement(rows)
    glosses = {name: [rows[number].get(name, "") for number in nodes] for name in GLOSS_COLUMNS}
    syntax = {name: pa.array(values, pa.string()) for name, values in glosses.items()}
    syntax["form_parts"] = pa.array(map(_form_parts, glosses["gform"]), pa.list_(pa.string()))
    opens_clause = [row["graid"].startswith("#") and not row["graid"].startswith("#nc") for row in rows]
    syntax["clause"] = pa.array(np.cumsum(opens_clause)[nodes])
    syntax["node"] = pa.array(np.arange(base, base + len(nodes)))
    document = Document(parts[0].path, lines[0], rows[0]["text"], base, placement, pa.table(syntax), GLOSSES)

    for node, number in enumerate(nodes):
        referent = rows[number].get("refind", "")
        if referent if has_chains else _form_parts(rows[number]["gform"])[-1] in NOMINALS:
            document.spans.append(Span(referent, lines[number], [(node, node)]))
    for span in document.spans:
        if not re.fullmatch("[0-9]*", span.entity):
            what = "values of refind that are no plain number, each taken as a referent of its own"
            document.notices.append((what, span.line, quoted(span.entity)))
    if not has_chains:
        what = "texts with no refind and so no chains, whose previous form, recency and distances are unknown"
        document.notices.append((what, lines[0], document.name))

    document.genre = about.get("type") or None
    document.speakers = [about.get("speaker") or None] * len(placement.texts)
    document.metadata = {name: value for name, value in about.items() if value and name != "id"}
    facts = {"corpus": rows[0].get("corpus")} | {
        name: about.get(name) for name in ("speaker_gender", "speaker_age")
    }
    document.annotation = {name: value for name, value in facts.items() if value}
    return document


def _texts_in(path: Path, encoding: str | None) -> dict[tuple[str, str], Part]:
    texts: dict[tuple[str, str], Part] = {}
    for line, row in records(path, REQUIRED, encoding=encoding):
        if not row["text"]:
            raise InputError(f"{path}:{line}: text is empty, so the row belongs to no text.")
        row |= {name: row[name].lower() for name in ("gform", "ganim", "gfunc")}
        # R writes NA for an empty cell.
        row |= {name: "" for name in (*GLOSS_COLUMNS, "refind") if row.get(name, "").upper() == "NA"}
        texts.setdefault((row.get("corpus", ""), row["text"]), Part(path)).rows.append((line, row))
    return texts


def _load(store: Store, paths: Sequence[Path], request: Request) -> list[str]:
    parts: dict[tuple[str, str], list[Part]] = defaultdict(list)
    problems = []
    for path in paths:
        try:
            for text, part in _texts_in(path, request.encoding).items():
                parts[text].append(part)
        except InputError as error:
            problems += error.problems
    if problems and not (request.skip_broken and parts):
        raise InputError(problems)
    request.skipped.extend(problems)

    # Each text goes with the file in which it starts.
    texts: dict[Path, list[tuple[list[Part], Row]]] = defaultdict(list)
    described = cache(partial(_described_texts, encoding=request.encoding))
    for (_, name), own in parts.items():
        ordered = _in_order(own)
        texts[ordered[0].path].append((ordered, described(ordered[0].path.parent).get(name, {})))

    # Beside texts with chains, one without would be counted by other rules, so it is left out as unannotated.
    chained = {
        text for text, own in parts.items() if any(row.get("refind") for part in own for _, row in part.rows)
    }
    chained_corpora = {corpus for corpus, _ in chained}
    if unchained := [name for corpus, name in parts.keys() - chained if corpus in chained_corpora]:
        log.warning(
            "To count the texts without refind (%s), load them as another source.",
            ", ".join(sorted(unchained)),
        )

    def documents(path: Path, _: Request) -> Iterator[tuple[Passage, Parser]]:
        for ordered, about in texts[path]:
            passage = Passage(ordered[0].rows[0][0])
            passage.lines = sum(len(part.rows) for part in ordered)
            has_chains = ordered[0].rows[0][1].get("corpus", "") in chained_corpora
            yield passage, partial(_parse, ordered, passage, about, has_chains)

    abouts = [about for own in texts.values() for _, about in own]
    if unknown := sum(not about.get("speaker") for about in abouts):
        log.warning(
            "%d of the %d texts have no speaker, since no %s beside them names one.",
            unknown,
            len(abouts),
            ABOUT_TEXTS,
        )
    citations = "; ".join(dict.fromkeys(about["citation"] for about in abouts if about.get("citation")))
    # Multi-CAST leaves this for the one who cites it to fill in.
    citations = citations.replace(" (date accessed)", "")
    corpus_format = Format(documents, "in the column refind")
    return load_corpus(
        corpus_format, store, list(texts), replace(request, credit=request.credit or citations or None)
    )


# The header names these columns, in any order and with any separator.
_HEADER = r"(?i)^(?=.*\bgraid\b)(?=.*\bgform\b)(?=.*\bgword\b)"
READER = Reader(_load, (".tsv", ".csv", ".tab"), ("keep", "skip_broken"), _HEADER, companions=(ABOUT_TEXTS,))
