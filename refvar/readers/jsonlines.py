"""jsonlines as the e2e-coref family writes it: a document a line, with its words and its clusters of spans."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from refvar.errors import InputError, check_choice
from refvar.files.delimited import column_name
from refvar.files.text import lines_of, plain_stem
from refvar.readers.corpus.document import (
    MAX_DOCUMENT_CHARACTERS,
    Broken,
    Document,
    Passage,
    Span,
    Words,
    check_word_count,
    quoted,
)
from refvar.readers.corpus.loading import OPTIONS, Format, Parser, load_corpus
from refvar.readers.corpus.penn import ontonotes_genre
from refvar.readers.corpus.splitting import SplitText
from refvar.readers.corpus.staging import RESERVED
from refvar.readers.request import Reader, Request

INCLUSIVE, EXCLUSIVE = "inclusive", "exclusive"
CLUSTER_KEYS = (
    "clusters",
    "predicted_clusters",
    "span_clusters",
    "clusters_token_offsets",
    "mention_clusters",
)
WORD_KEYS = ("cased_words", "sentences", "tokens", "text")
_SEGMENT_MARKS = ("[CLS]", "[SEP]", "<s>", "</s>")
_PIECE_MARK = re.compile("^(?:##(?=.)|\u2581|\u0120)")

Record = dict[str, Any]
# A mention's first unit, and the one after its last.
Extent = tuple[int, int]

_NAME_KEYS = ("doc_key", "document_id", "doc_id", "id")
_PREDICTED_KEYS = ("predicted_clusters", "span_clusters", "clusters_token_offsets")
_LONGEST_ANNOTATION = 200
# Among this many mentions, a real text has one of a single word.
_MENTIONS_TO_DOUBT_ENDS = 20
# With inclusive ends, about half of all spans end where they start. With exclusive ends, only slips do.
_LEAST_SHARE_OF_ONE_UNIT = 0.2
_BETWEEN_RECORDS = re.compile(r"[\s,\[\]]*")


def documented_ends(record: Record, key: str) -> tuple[str, str] | None:
    """The convention and whose it is, where a key shows which tool wrote the record."""
    for mark, ends, tool in (
        (key == "mention_clusters", EXCLUSIVE, "PreCo"),
        (key == "clusters_token_offsets", INCLUSIVE, "Maverick"),
        ("cased_words" in record, EXCLUSIVE, "wl-coref"),
        ("subtoken_map" in record, INCLUSIVE, "the BERT versions of e2e-coref"),
        ("clusters_strings" in record, EXCLUSIVE, "fastcoref"),
    ):
        if mark:
            return ends, tool
    return None


@dataclass
class Units:
    """What a record's spans count: tokens, pieces of words, or characters."""

    units: Sequence[str]
    # By unit: its sentence, the word that it is part of, and its speaker.
    sentences: Sequence[Any] = ()
    words: Sequence[Any] = ()
    speakers: Sequence[str] = ()

    def wording(self, start: int, stop: int) -> str:
        return ("" if isinstance(self.units, str) else " ").join(self.units[start:stop])

    def extent_of_sentence(self, number: int) -> Extent:
        return bisect_left(self.sentences, number), bisect_right(self.sentences, number)

    def split(
        self, extents: Sequence[Extent]
    ) -> tuple[Words, Callable[[int, int], tuple[int, int]], list[str | None]]:
        """The words, a way to find an extent's first and last, and each block's speaker."""
        if isinstance(self.units, str):
            paragraphs = [found.end() for found in re.finditer(r"\n\s*\n", self.units)]
            text = SplitText(self.units, extents, paragraphs)
            return text.words, text.nodes, [None] * len(text.words.sentence_starts)
        words, speakers = Words(), list[str | None]()
        # By unit. One that is no word lies between the words beside it.
        first_nodes, last_nodes = list[int](), list[int]()
        for _, sentence in groupby(range(len(self.units)), self.sentences.__getitem__):
            places, tokens = list(sentence), list[str]()
            previous = None
            for place in places:
                piece = self.units[place].strip()
                piece = _PIECE_MARK.sub("", piece) if self.words else piece
                is_word = bool(piece) and not (self.words and piece in _SEGMENT_MARKS)
                if is_word and self.words:
                    if self.words[place] != previous:
                        tokens.append("")
                    tokens[-1] += piece
                    previous = self.words[place]
                elif is_word:
                    tokens.append(piece)
                last_nodes.append(len(words.forms) + len(tokens) - 1)
                first_nodes.append(last_nodes[-1] + (not is_word))
            words.add_sentence(tokens)
            if tokens:
                named = (self.speakers[place] for place in places if self.speakers)
                speakers.append(next((name for name in named if name not in ("", "-", "_", "[SPL]")), None))
        return words, lambda start, stop: (first_nodes[start], last_nodes[stop - 1]), speakers


def _is_list_of(kind: type, values: Any) -> bool:
    return isinstance(values, list) and all(type(value) is kind for value in values)


def _flat(values: Any) -> Any:
    return [value for inner in values for value in inner] if _is_list_of(list, values) else values


def _by_unit(record: Record, key: str, size: int, line: int) -> list[int]:
    if not _is_list_of(int, record.get(key)) or len(record[key]) != size:
        raise Broken(line, f'"{key}" must be a list with a number for each of the {size} tokens')
    return record[key]


def units_of(record: Record, line: int) -> Units:
    # A number under such a key is a count.
    key = next((key for key in WORD_KEYS if not isinstance(record.get(key), int | float | None)), None)
    if key is None:
        raise Broken(line, f"the record has no words. They belong under one of {', '.join(WORD_KEYS)}")
    if key == "text" and isinstance(record[key], str):
        return Units(record[key])
    tokens = _flat(record[key])
    if not _is_list_of(str, tokens):
        raise Broken(line, f'"{key}" must be a list of tokens, or a list of such lists')
    check_word_count(len(tokens), line)
    units = Units(tokens, [0] * len(tokens))
    if "subtoken_map" in record:
        # Here each of the lists is a segment that fits the model, and no sentence.
        units.words = _by_unit(record, "subtoken_map", len(tokens), line)
    elif _is_list_of(list, record[key]):
        units.sentences = [number for number, sentence in enumerate(record[key]) for _ in sentence]
    for numbering in {"sentence_map", "sent_id"} & record.keys():
        units.sentences = _by_unit(record, numbering, len(tokens), line)
    speakers = _flat(record.get("speakers", record.get("speaker")))
    if _is_list_of(str, speakers) and len(speakers) == len(tokens):
        units.speakers = speakers
    return units


def _texts(path: Path, encoding: str | None) -> Iterator[tuple[int, str]]:
    """Each record's first line and its JSON."""
    lines = enumerate(lines_of(path, encoding, MAX_DOCUMENT_CHARACTERS), 1)
    number, first = next(((number, line) for number, line in lines if line.strip()), (0, ""))
    if not (first.lstrip().startswith("[") or first.strip() == "{"):
        yield from ((number, line) for number, line in chain([(number, first)], lines) if line.strip())
        return
    # One array, or indented records.
    pieces, length = [first], len(first)
    for _, line in lines:
        pieces.append(line)
        if (length := length + len(line)) > MAX_DOCUMENT_CHARACTERS:
            raise InputError(
                f"{path}:1: over {MAX_DOCUMENT_CHARACTERS:,} characters of JSON. Write a document a line."
            )
    text, end, counted = "".join(pieces), 0, 0
    while (gap := _BETWEEN_RECORDS.match(text, end)) and gap.end() < len(text):
        try:
            end = json.JSONDecoder().raw_decode(text, gap.end())[1]
        except (ValueError, RecursionError):
            end = len(text)
        number, counted = number + text.count("\n", counted, gap.end()), gap.end()
        yield number, text[gap.end() : end]


def _record(text: str, line: int) -> Record:
    try:
        record = json.loads(text.rstrip())
        # JSON can hold half a character, which no text can.
        json.dumps(record, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise Broken(line + error.lineno - 1, f"broken JSON: {error.msg.lower()}") from error
    except (ValueError, RecursionError) as error:
        raise Broken(line, f"broken JSON: {error}") from error
    if not isinstance(record, dict):
        raise Broken(line, "a document must be a JSON object, in braces")
    return record


def _clusters(record: Record, key: str, line: int) -> list[list[list[int]]]:
    clusters, size = record.get(key) or [], 3 if key == "mention_clusters" else 2

    def is_span(span: Any) -> bool:
        if span is None:
            return True
        return isinstance(span, list) and len(span) == size and all(type(n) is int and n >= 0 for n in span)

    if not isinstance(clusters, list) or not all(
        isinstance(c, list) and all(map(is_span, c)) for c in clusters
    ):
        raise Broken(line, f'"{key}" must be a list of chains, each a list of spans of {size} numbers from 0')
    # fastcoref writes null for a mention that it cannot place in the text.
    return [[span for span in cluster if span is not None] for cluster in clusters]


@dataclass
class _Survey:
    """What holds for a whole file."""

    key: str
    spans: int = 0
    # Those that end where they start, and so would be empty if ends were exclusive.
    spans_of_one: int = 0

    def shows_inclusive_ends(self) -> bool:
        could_be_a_slip = self.spans_of_one == 1 < self.spans
        return not could_be_a_slip and self.spans_of_one >= _LEAST_SHARE_OF_ONE_UNIT * self.spans > 0


def _is_filled(clusters: Any) -> bool:
    return any(clusters) if isinstance(clusters, list) else bool(clusters)


def _survey(path: Path, request: Request) -> _Survey:
    for ours in request.columns:
        check_choice("column of jsonlines", ours, ["clusters"])
    keys = [request.columns["clusters"]] if request.columns else CLUSTER_KEYS
    surveys: dict[str, _Survey] = {}
    # Faults are reported when the file is read in earnest.
    with suppress(InputError):
        for line, text in _texts(path, request.encoding):
            with suppress(Broken):
                record = _record(text, line)
                for key in (key for key in keys if _is_filled(record.get(key))):
                    survey = surveys.setdefault(key, _Survey(key))
                    spans = [span for cluster in _clusters(record, key, line) for span in cluster]
                    survey.spans += len(spans)
                    survey.spans_of_one += sum(span[-2] == span[-1] for span in spans)
    if len(surveys) > 1:
        choices = " or ".join(f"--column clusters={key}" for key in surveys)
        raise InputError(f"{path}:1: it has more than one set of chains. Choose with {choices}.")
    return next(iter(surveys.values()), _Survey(keys[0]))


def _ends(
    record: Record, survey: _Survey, asked: str | None, units: Units, example: list[int], line: int
) -> str:
    known = documented_ends(record, survey.key)
    if known and asked and asked != known[0]:
        raise Broken(line, f"its keys are those of {known[1]}, whose ends are {known[0]}. Leave out --ends")
    if ends := asked or (known[0] if known else INCLUSIVE if survey.shows_inclusive_ends() else None):
        return ends
    start, end = example[-2:]
    raise Broken(
        line,
        f"the file does not show whether a span's end is part of it: {example} is "
        f"{quoted(units.wording(start, end + 1))} with --ends {INCLUSIVE}, and "
        f"{quoted(units.wording(start, end))} with --ends {EXCLUSIVE}. Give the one that is right",
    )


def _extent(span: list[int], ends: str, units: Units, line: int) -> Extent:
    start, stop = span[-2], span[-1] + (ends == INCLUSIVE)
    limits = units.extent_of_sentence(span[0]) if len(span) == 3 else (0, len(units.units))
    if limits[0] + stop > limits[1]:
        raise Broken(line, f"the span {span} runs past the end, if ends are {ends}")
    if not units.wording(limits[0] + start, limits[0] + stop).strip():
        raise Broken(line, f"the span {span} is empty, if ends are {ends}")
    return limits[0] + start, limits[0] + stop


def _check_wordings(record: Record, units: Units, extents: list[Extent], line: int) -> None:
    with suppress(TypeError):
        stated = ["".join(words) for cluster in record.get("clusters_strings", ()) for words in cluster]
        for wording, extent in zip(stated, extents, strict=False) if len(stated) == len(extents) else ():
            if "".join(wording.split()) != "".join((found := units.wording(*extent)).split()):
                raise Broken(
                    line, f"clusters_strings has {quoted(wording)} where the span is {quoted(found)}"
                )
    if isinstance(text := units.units, str):
        cut = [
            e
            for e in extents
            if any(re.fullmatch("[a-zA-Z]{2}", text[max(edge - 1, 0) : edge + 1]) for edge in e)
        ]
        if 2 * len(cut) > len(extents):
            raise Broken(
                line,
                f'with only "text", spans count characters, and most of these cut a word, as '
                f'{quoted(units.wording(*cut[0]))}. If they count tokens, add "tokens"',
            )


def _describe(document: Document, record: Record) -> None:
    """Further keys with a short value, such as the model that wrote the text, can be features."""
    scalars = {
        column_name(key): value if isinstance(value, str) else json.dumps(value)
        for key, value in record.items()
        if isinstance(value, str | int | float) and key not in (*_NAME_KEYS, *WORD_KEYS, "part_id")
    }
    document.genre = scalars.pop("genre", None) or ontonotes_genre(document.name)
    document.title = scalars.pop("title", None)
    document.metadata = {key: value for key, value in scalars.items() if key}
    document.annotation = {
        f"document_{key}" if key in RESERVED and key != "speaker" else key: value
        for key, value in document.metadata.items()
        if len(value) <= _LONGEST_ANNOTATION and key != "speaker"
    }
    if "speaker" in scalars:
        document.speakers = [scalars["speaker"]] * len(document.speakers)


def _name(record: Record, otherwise: str, line: int) -> str:
    key = next((key for key in _NAME_KEYS if record.get(key) not in (None, "", [])), None)
    name = record[key] if key else otherwise
    # A batch of one document wraps its name in a list.
    name = name[0] if isinstance(name, list) and len(name) == 1 else name
    if isinstance(name, list | dict):
        raise Broken(line, f'"{key}" must be one name, and is {quoted(json.dumps(name))}')
    return f"{name}/part{record['part_id']}" if "part_id" in record else str(name)


def _is_predicted(record: Record, key: str) -> bool:
    # wl-coref's training data has gold chains under the key of its predictions.
    return (
        key in _PREDICTED_KEYS and not (key == "span_clusters" and record.get("head2span"))
    ) or "clusters_strings" in record


def _parse(path: Path, passage: Passage, name: str, survey: _Survey, request: Request, base: int) -> Document:
    passage.check_length("Split it")
    line = passage.first_line
    record = _record(passage.text(), line)
    units = units_of(record, line)
    spans = [
        (str(number), span)
        for number, cluster in enumerate(_clusters(record, survey.key, line))
        for span in cluster
    ]
    ends = _ends(record, survey, request.ends, units, spans[0][1], line) if spans else INCLUSIVE
    extents = [_extent(span, ends, units, line) for _, span in spans]
    _check_wordings(record, units, extents, line)
    words, nodes_of, speakers = units.split(extents)

    document = words.document(path, line, _name(record, name, line), base)
    if request.columns and survey.key not in record:
        document.why_no_spans = f"there is no key {quoted(survey.key)}. It has {', '.join(record)}"
    document.speakers = speakers
    document.has_sentence_breaks = len(speakers) > 1 and not isinstance(units.units, str)
    if isinstance(units.units, str) and len(speakers) > 1:
        document.paragraphs = list(range(1, len(speakers) + 1))
    for (entity, span), extent in zip(spans, extents, strict=True):
        first, last = nodes_of(*extent)
        if first > last:
            raise Broken(line, f"the span {span} holds no word")
        document.spans.append(Span(entity, line, [(first, last)]))
    if (
        ends == INCLUSIVE
        and len(spans) >= _MENTIONS_TO_DOUBT_ENDS
        and all(span.size() > 1 for span in document.spans)
    ):
        what = "documents with no mention of one word, as if their ends were exclusive"
        document.notices.append((what, line, f"the first is {quoted(units.wording(*extents[0]))}"))
    if any(None in cluster for cluster in record.get(survey.key) or ()):
        document.notices.append(
            ("documents with spans that are null, which are left out", line, document.name)
        )
    if _is_predicted(record, survey.key):
        document.automatic.append("mentions and chains by a coreference model")
    _describe(document, record)
    return document


def _documents(path: Path, request: Request) -> Iterator[tuple[Passage, Parser]]:
    check_choice("kind of ends", request.ends or INCLUSIVE, (INCLUSIVE, EXCLUSIVE))
    survey = _survey(path, request)
    for position, (line, text) in enumerate(_texts(path, request.encoding), 1):
        passage = Passage(line)
        passage.add(text)
        name = plain_stem(path) if position == 1 else f"{plain_stem(path)}-{position}"
        yield passage, partial(_parse, path, passage, name, survey, request)


FORMAT = Format(_documents, 'under "clusters", or under the key that --column clusters=KEY names')
_KEYS = "|".join((*CLUSTER_KEYS, *WORD_KEYS[:-1]))
# A long text can put every other key beyond the opening.
_LONG_TEXT = r'"text"\s*:\s*"[^\n]{50000}'
_SIGNATURE = rf'\A[\s\[]*\{{[\s\S]*(?:"(?:{_KEYS})"\s*:\s*\[|{_LONG_TEXT})'
READER = Reader(partial(load_corpus, FORMAT), (), (*OPTIONS, "ends", "columns"), _SIGNATURE)
