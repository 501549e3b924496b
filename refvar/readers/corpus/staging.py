"""Turns the spans of a batch of documents into rows: their places, their annotation, and what the file states."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from refvar.columns import ANNOTATIONS, ATTRIBUTES, MEASURES
from refvar.db.forms import Labels
from refvar.files.delimited import column_name
from refvar.readers.corpus.document import Broken, Document, Placement, quoted

OMISSION = " … "
WITHIN_SENTENCES = ("sentence", "first_word", "last_word", "start_char", "end_char")

MAX_FIELDS = 100
# A field with one of these names would be hidden by the column of that name.
RESERVED = {*ATTRIBUTES, *(column.name for column in (*ANNOTATIONS, *MEASURES))}
_NOTHING = pa.scalar(None, pa.string())

# A mention with a form is a nominal, whatever its syntax, and only a pronoun can be one of these kinds.
NOT_OF_A_FORM = ("no_syntax", "clausal", "non_nominal")
OF_PRONOUNS_ONLY = ("first_second_person", "relative_pronoun", "expletive")
NOT_OF_A_ROLE = ("modifier",)
OF_SYNTAX = (*NOT_OF_A_FORM, *OF_PRONOUNS_ONLY, *NOT_OF_A_ROLE, "appositive", "predicative")
STATEMENTS = pa.schema(
    {
        "ordinal": pa.int64(),
        **dict.fromkeys(("label", "fine_form", "grammatical_role", "ground"), pa.string()),
        "denied": pa.list_(pa.string()),
    }
)


def _first_overt(placement: Placement, first: int, last: int) -> int:
    while first < last and first in placement.empty_nodes:
        first += 1
    return first


def _wording(placement: Placement, first: int, last: int) -> str:
    first = _first_overt(placement, first, last)
    texts = placement.texts[placement.sentences[first] : placement.sentences[last] + 1]
    texts[-1] = texts[-1][: placement.ends[last]]
    texts[0] = texts[0][placement.starts[first] :]
    return " ".join(texts)


def _extent(placement: Placement, parts: list[tuple[int, int]]) -> str:
    """Such as `1-2+4-5`. A node in a later sentence has that sentence's number in front."""

    def name(node: int) -> str:
        own = placement.empty_nodes.get(node) or str(placement.words[node])
        sentence = placement.sentences[node]
        return own if sentence == placement.sentences[parts[0][0]] else f"{sentence + 1}:{own}"

    return "+".join(f"{name(first)}-{name(last)}" for first, last in parts)


def _columns(document: Document) -> dict[str, np.ndarray]:
    """-1 stands for a missing number."""
    placement, spans = document.placement, document.spans
    firsts = np.array([span.parts[0][0] for span in spans])
    lasts = np.array([span.parts[-1][1] for span in spans])
    is_empty = np.zeros(len(placement.words), bool)
    is_empty[list(placement.empty_nodes)] = True
    document_words = np.cumsum(~is_empty)
    sentences, starts, ends = placement.sentences[firsts], placement.starts[firsts], placement.ends[lasts]
    first_words, last_words = placement.words[firsts] + is_empty[firsts], placement.words[lasts]
    crosses = sentences != placement.sentences[lasts]
    is_discontinuous = crosses | [len(span.parts) > 1 for span in spans]

    places = list(zip(*(column.tolist() for column in (sentences, starts, ends)), strict=True))
    texts = [placement.texts[sentence][start:end] for sentence, start, end in places]
    extents = [
        f"{first}-{last}" for first, last in zip(first_words.tolist(), last_words.tolist(), strict=True)
    ]
    for index in np.flatnonzero(is_discontinuous | is_empty[firsts] | is_empty[lasts]).tolist():
        parts = spans[index].parts
        starts[index] = placement.starts[_first_overt(placement, *parts[0])]
        texts[index] = OMISSION.join(filter(None, (_wording(placement, *part) for part in parts)))
        extents[index] = _extent(placement, parts)
    heads = [span.head_node() if span.declared_head else None for span in spans]
    columns = {
        "document": np.full(len(spans), document.name, object),
        "genre": np.full(len(spans), document.genre, object),
        "entity": np.array([span.entity or None for span in spans], object),
        "entity_type": np.array([span.entity_type for span in spans], object),
        "extent": np.array(extents, object),
        "text": np.array(texts, object),
        "declared_head": np.array([-1 if head is None else document.base + head for head in heads]),
        "paragraph": np.array([paragraph or -1 for paragraph in document.paragraphs])[sentences],
        "speaker": np.array(document.speakers, object)[sentences],
        "sentence": sentences + 1,
        "first_word": first_words,
        "last_word": np.where(crosses, -1, last_words),
        "start_word": document_words[firsts] + is_empty[firsts],
        "end_word": document_words[lasts],
        # A discontinuous mention has no single span, so it gets no offsets.
        "start_char": np.where(is_discontinuous, -1, starts),
        "end_char": np.where(is_discontinuous, -1, ends),
    }
    if not document.has_text:
        columns |= dict.fromkeys(WITHIN_SENTENCES, np.full(len(spans), -1))
    return columns


def span_table(documents: Sequence[Document], first_ordinal: int) -> pa.Table:
    by_document = [_columns(document) for document in documents]
    table = {}
    for name in by_document[0]:
        values = np.concatenate([columns[name] for columns in by_document])
        table[name] = (
            pa.array(values, pa.string()) if values.dtype == object else pa.array(values, mask=values < 0)
        )
    return pa.table(table | {"ordinal": np.arange(first_ordinal, first_ordinal + len(values))})


def part_table(documents: Sequence[Document], first_ordinal: int) -> pa.Table:
    spans = [span for document in documents for span in document.spans]
    part_counts = [len(span.parts) for span in spans]
    bases = np.repeat(
        [document.base for document in documents], [len(document.spans) for document in documents]
    )
    nodes = np.fromiter(chain.from_iterable(chain.from_iterable(span.parts for span in spans)), np.int64)
    first_nodes, last_nodes = nodes.reshape(-1, 2).T + np.repeat(bases, part_counts)
    ordinals = np.repeat(np.arange(len(spans)) + first_ordinal, part_counts)
    return pa.table({"ordinal": ordinals, "first_node": first_nodes, "last_node": last_nodes})


def _value(field: str) -> str | None:
    return None if field in ("", "_") else unquote(field)


def packed(values: Mapping[str, str | None]) -> tuple[str, str]:
    """A span's `fields` and `field_names`, for a format that does not write them as Entity= does."""
    fields = (quote(value or "", safe="").replace("-", "%2D") for value in values.values())
    return "-".join(fields), "-".join(map(column_name, values))


def _pairs(field: str) -> dict[str, str]:
    """CorefUD's field `other` holds pairs, such as `infstat:new,link:coref`."""
    pairs = [pair.partition(":") for pair in field.split(",")]
    if not all(column_name(key) and colon for key, colon, _ in pairs):
        return {"other": field}
    return {column_name(key): value for key, _, value in pairs}


def _field_columns(name: str, fields: pa.Array) -> dict[str, pa.Array]:
    encoded = fields.dictionary_encode()
    distinct = {name: encoded.dictionary.to_pylist()}
    if name == "other":
        parsed = list(map(_pairs, distinct[name]))
        keys = list(dict.fromkeys(key for pairs in parsed for key in pairs))[:MAX_FIELDS]
        distinct = {key: [pairs.get(key, "") for pairs in parsed] for key in keys}
    return {
        key: pa.array(map(_value, texts), pa.string()).take(encoded.indices)
        for key, texts in distinct.items()
    }


def _entity_fields(documents: Sequence[Document]) -> dict[str, pa.Array]:
    """The fields of Entity=, under the names that the corpus declares."""
    spans = [span for document in documents for span in document.spans]
    texts = pa.array([span.fields for span in spans], pa.string())
    declared = pa.array([span.field_names for span in spans], pa.string())
    columns: dict[str, pa.Array] = {}
    for declaration in declared.unique().drop_null().to_pylist():
        names = declaration.split("-")[:MAX_FIELDS]
        own = pc.if_else(pc.equal(declared, declaration), texts, _NOTHING)
        # Trailing fields are optional, so empty ones are added.
        fields = pc.split_pattern(pc.binary_join_element_wise(own, "-" * len(names), ""), "-")
        for place, name in enumerate(map(column_name, names)):
            for key, values in (_field_columns(name, pc.list_element(fields, place)) if name else {}).items():
                key = f"entity_{key}" if key in RESERVED else key
                columns[key] = pc.coalesce(columns[key], values) if key in columns else values
    return columns


def span_annotation(documents: Sequence[Document]) -> dict[str, pa.Array]:
    """One value per span in each column."""
    sizes = [len(document.spans) for document in documents]
    owners = np.repeat(np.arange(len(documents)), sizes)
    columns = _entity_fields(documents)
    for name in dict.fromkeys(name for document in documents for name in document.annotation):
        columns[name] = pa.array([document.annotation.get(name) for document in documents], pa.string()).take(
            owners
        )
    return columns


def as_extra(columns: Mapping[str, pa.Array]) -> pa.Array | None:
    """A struct, which DuckDB turns into a map seven times faster than it reads one from Arrow."""
    filled = {name: values for name, values in columns.items() if values.null_count < len(values)}
    return pa.StructArray.from_arrays(list(filled.values()), list(filled)) if filled else None


def _tag_as_pronouns(document: Document, nodes: list[int]) -> None:
    """The rules then find their person, even with no tree."""
    tags = document.syntax["upos"].to_pylist()
    for node in nodes:
        tags[node] = "PRON" if tags[node] != "DET" else tags[node]
    document.syntax = document.syntax.set_column(
        document.syntax.column_names.index("upos"), "upos", pa.array(tags, pa.string())
    )


def settle_statements(document: Document, labels: Labels) -> None:
    """Refuse an unknown form, and add to each statement the exclusions that it rules out."""
    pronouns = []
    for span in document.spans:
        if (stated := span.statement) is None:
            continue
        denied, fine_form = [*stated.denied, *(NOT_OF_A_ROLE if stated.role else ())], None
        if stated.form:
            if not labels.knows_form(stated.form):
                raise Broken(
                    span.line,
                    f"unknown form {quoted(stated.form)}. Accepted: {', '.join(labels.accepted('label'))}. "
                    "Map it with --label, or name your own forms with --forms",
                )
            fine_form = labels.fine_form_of(stated.form)
            denied += NOT_OF_A_FORM + (OF_PRONOUNS_ONLY if fine_form in ("name", "description") else ())
        if fine_form == "pronoun" and span.size() == 1:
            pronouns.append(span.parts[0][0])
        span.statement = replace(stated, denied=tuple(denied), fine_form=fine_form)
    if pronouns:
        _tag_as_pronouns(document, pronouns)


def statement_table(documents: Sequence[Document], first_ordinal: int) -> pa.Table:
    statements = (span.statement for document in documents for span in document.spans)
    rows = [
        (ordinal, stated.form, stated.fine_form, stated.role, stated.ground, stated.denied)
        for ordinal, stated in enumerate(statements, first_ordinal)
        if stated
    ]
    return pa.table([[row[place] for row in rows] for place in range(len(STATEMENTS))], schema=STATEMENTS)
