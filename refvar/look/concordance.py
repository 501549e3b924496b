"""`refvar show`: mentions in their context, with their antecedents, or one referent's chain in its text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import groupby
from typing import Any

import pandas as pd

from refvar.db.connection import Store
from refvar.errors import RefvarError, check_at_least
from refvar.features.source_columns import SourceColumns
from refvar.files.formats import Table
from refvar.resources import sql_text

Row = dict[str, Any]
MENTION, ANTECEDENT = "mention", "antecedent"
BRACKETS = {MENTION: "[[{}]]", ANTECEDENT: "{{{}}}", "": "{}"}
ZERO, OMISSION = "\u2205", "\u2026"
MAX_SHOWN, MAX_CONTEXT = 10_000, 100
# Of an experiment's text, which has no sentence breaks, for each sentence of context and the gap's own.
CHARACTERS_A_SENTENCE = 120
IN_ORDER = "document, position, sentence, start_char, try_cast(mention AS BIGINT), mention, text"


@dataclass(frozen=True)
class Passage:
    heading: str
    # Each piece of text, with MENTION, ANTECEDENT or nothing.
    pieces: list[tuple[str, str]]

    def __str__(self) -> str:
        return "".join(BRACKETS[kind].format(text) for text, kind in self.pieces)


@dataclass(frozen=True)
class Concordance:
    """`table` has a row for each mention that is shown, out of `found`."""

    table: pd.DataFrame
    passages: list[Passage]
    found: int


def _wording(row: Row) -> str:
    if row["is_zero"]:
        return ZERO + (f" ({row['gloss']})" if row["gloss"] else "")
    return row["text"] or str(row["form"])


def _marked(text: str, marks: list[tuple[Row, str]]) -> Iterator[tuple[str, str]]:
    """Where two marks overlap, the outer gives way to the inner. One that has no place comes at the end."""
    placed = [(row, kind) for row, kind in marks if row["start_char"] is not None]
    owners: list[int | None] = [None] * len(text)
    zeros: dict[int, list[tuple[str, str]]] = defaultdict(list)
    for number, (row, kind) in sorted(
        enumerate(placed), key=lambda one: one[1][0]["start_char"] - one[1][0]["end_char"]
    ):
        start, end = row["start_char"], row["end_char"]
        owners[start:end] = [number] * len(owners[start:end])
        zeros[start] += [(" " * (start > 0), ""), (_wording(row), kind), (" " * (start == 0), "")] * (
            start == end
        )
    start = 0
    for end in range(len(text) + 1):
        if end == len(text) or zeros.get(end) or owners[end] != owners[start]:
            if start < end:
                owner = owners[start]
                yield text[start:end], "" if owner is None else placed[owner][1]
            yield from zeros.get(end, ())
            start = end
    for row, kind in marks:
        if row["start_char"] is None:
            yield from ((" " * bool(text), ""), (_wording(row), kind))


def _pieces(
    sentences: dict[int, str], marks: list[tuple[Row, str]], around: Iterable[Row], context: int
) -> list[tuple[str, str]]:
    """The sentences that have a mark, and those near the rows in `around`."""
    by_sentence = defaultdict(list)
    for row, kind in marks:
        by_sentence[row["sentence"] or 0].append((row, kind))
    near = {(row["sentence"] or 0) + step for row in around for step in range(-context, context + 1)}
    pieces, numbers = [], sorted(by_sentence.keys() | (near & sentences.keys()))
    for earlier, number in zip([None, *numbers], numbers, strict=False):
        if earlier is not None:
            pieces.append((" " if number == earlier + 1 and sentences else f" {OMISSION} ", ""))
        pieces += _marked(sentences.get(number, ""), by_sentence[number])
    return [piece for piece in pieces if piece[0]]


def _in_gapped_text(row: Row, text: str, context: int) -> list[tuple[str, str]]:
    reach, start, end = CHARACTERS_A_SENTENCE * (context + 1), row["start_char"] or 0, row["end_char"] or 0
    text = text * (row["start_char"] is not None)
    return [
        (text[max(0, start - reach) : start], ""),
        (_wording(row), MENTION),
        (text[end : end + reach], ""),
    ]


def _entity_condition(store: Store, rows: str, source: str, entity: str) -> str:
    """By a referent's id, or else by the words or the identity of any of its mentions."""
    named = {"source": source, "entity": entity}
    for test in ("entity = $entity", "lower($entity) IN (lower(text), lower(replace(identity, '_', ' ')))"):
        chains = f"SELECT DISTINCT document, entity FROM {rows} WHERE entity IS NOT NULL AND {test}"
        if store.rows(f"{chains} LIMIT 1", named):
            return f"EXISTS (FROM ({chains}) AS own WHERE (own.document, own.entity) = (shown.document, shown.entity))"
    names = store.column(
        f"SELECT DISTINCT text FROM {rows} WHERE form = 'name' AND text IS NOT NULL", {"source": source}
    )
    close = (
        get_close_matches(entity, names)
        or [name for name in sorted(names) if entity.lower() in name.lower()][:3]
    )
    raise RefvarError(
        f"No referent of {source} has the id or the wording {entity!r}."
        + f" Nearest: {', '.join(close)}." * bool(close)
    )


def concordance(
    store: Store, source: str, where: str | None, entity: str | None, context: int, limit: int
) -> Concordance:
    check_at_least("The context", context, 0)
    check_at_least("The limit", limit, 1)
    if limit > MAX_SHOWN or context > MAX_CONTEXT:
        raise RefvarError(f"The limits are {MAX_SHOWN:,} mentions, and {MAX_CONTEXT} sentences on each side.")
    columns, named = SourceColumns(store, source, where), {"source": source}
    query = columns.filled(sql_text("look/shown_rows"), meets_condition=columns.condition())
    rows = f"({query}) AS shown"

    def read(condition: str, parameters: Row) -> list[Row]:
        return Table(
            *store.columns_and_rows(
                f"SELECT *, count(*) OVER () AS found FROM {rows} WHERE {condition}", parameters
            )
        ).records()

    # A chain is shown whole. Otherwise, only what is counted.
    wanted = (
        "excluded IS NULL AND form IS NOT NULL"
        if entity is None
        else _entity_condition(store, rows, source, entity)
    )
    order = f"ORDER BY {'document, entity, ' * (entity is not None)}{IN_ORDER} LIMIT {limit}"
    shown = read(f"is_wanted AND {wanted} {order}", named | ({} if entity is None else {"entity": entity}))
    if not shown:
        raise RefvarError(
            f"No kept row of {source} meets {where}." if where else f"{source} has nothing kept."
        )
    near = named | {"documents": list({str(row["document"]) for row in shown})}
    positions = {"positions": list({row["antecedent_position"] or 0 for row in shown})}
    earlier = {
        (row["document"], row["position"]): row
        for row in read("document IN $documents AND position IN $positions", near | positions)
    }
    sentences: dict[str, dict[int, str]] = defaultdict(dict)
    for document, number, text in store.rows(
        "SELECT document, sentence, text FROM sentences WHERE source = $source AND document IN $documents",
        near,
    ):
        sentences[document][number] = text
    gapped = dict(
        store.rows(
            "SELECT document, text FROM gapped_text_records WHERE source = $source AND document IN $documents",
            near,
        )
    )
    passages, table = [], []
    for row in shown:
        antecedent = earlier.get((row["document"], row["antecedent_position"]))
        marks = [*([(antecedent, ANTECEDENT)] if antecedent else []), (row, MENTION)]
        if row["is_answer"]:
            pieces = _in_gapped_text(row, gapped.get(row["document"], ""), context)
        else:
            pieces = _pieces(sentences[row["document"]], marks, [row], context)
        place = (
            ", ".join(filter(None, [row["document"], row["sentence"] and f"sentence {row['sentence']}"]))
            or row["mention"]
        )
        passages.append(Passage(f"{place}: {row['form']}, {row['grammatical_role']}", pieces))
        own = {
            name: row[name]
            for name in ("mention", "document", "sentence", "entity", "form", "grammatical_role", "excluded")
        }
        table.append(
            own
            | {
                "text": _wording(row),
                "antecedent": antecedent and _wording(antecedent),
                "passage": str(passages[-1]),
            }
        )
    if entity is not None and not columns.is_experiment:
        passages = []
        for (document, name), grouped in groupby(shown, key=lambda row: (row["document"], row["entity"])):
            chain = list(grouped)
            pieces = _pieces(sentences[document], [(row, MENTION) for row in chain], chain, context)
            passages.append(Passage(f"{document}, entity {name}: {len(chain)} mentions", pieces))
    return Concordance(pd.DataFrame(table), passages, shown[0]["found"])
