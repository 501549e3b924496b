"""The answers of a study or of a source of strings, and their stored labels."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from refvar.db.connection import Store, with_values
from refvar.db.forms import own_labels
from refvar.db.loading import Source, loading
from refvar.db.sources import experiments_on, is_strings, kind_of, label_key
from refvar.errors import RefvarError
from refvar.labels.texts import Texts
from refvar.resources import sql_text

LABEL_COLUMNS = pa.schema(
    dict.fromkeys(("document", "text", "label"), pa.string())
    | {"confidence": pa.float64(), "slot": pa.string()}
)


@dataclass(frozen=True)
class AnswerSet:
    """What there is to label. `query` gives each answer's document, slot, text, n and is_a_persons."""

    name: str
    # What its rows of study_labels are kept under.
    key: str
    texts: Texts
    query: str
    # Loads its sources again with the labels as they now stand.
    reload: Callable[[], object]
    # The query that counts its answers by label.
    summary: str
    review_file: Path = Path("review.xlsx")
    # Whether a wording that the texts' own experiment has labelled gets that label.
    follows_experiment: bool = False

    def check_is_not_empty(self, store: Store) -> None:
        if not store.rows(f"FROM ({self.query}) LIMIT 1"):
            raise RefvarError(
                f"{self.name} has no answers yet. Run `refvar study import` or `refvar study ask`."
            )


class Answer(NamedTuple):
    """A wording in a text. `slot` is set where one gap has a label of its own for it."""

    document: str
    text: str
    slot: str | None
    n: int
    model_label: str | None
    model: str | None
    confidence: float | None
    correction: str | None
    reviewer: str | None


class Label(NamedTuple):
    document: str
    text: str
    label: str
    confidence: float | None
    slot: str | None = None


def distinct_answers(store: Store, written: AnswerSet) -> list[Answer]:
    query = f"WITH written AS ({written.query}) FROM ({sql_text('labels/distinct_answers')})"
    return [Answer(*row) for row in store.rows(query, {"key": written.key})]


def save_labels(
    store: Store,
    written: AnswerSet,
    labels: Sequence[Label],
    labelled_by: str,
    *,
    is_correction: bool = False,
) -> None:
    """A model's label replaces a model's label, and a correction a correction."""
    rows = pa.Table.from_pylist([label._asdict() for label in labels], LABEL_COLUMNS)
    with store.transaction(), store.registered("new_labels", rows):
        store.execute(
            """DELETE FROM study_labels USING new_labels
                WHERE study = ? AND is_correction = ? AND study_labels.slot IS NOT DISTINCT FROM new_labels.slot
                AND study_labels.document = new_labels.document AND study_labels.text = new_labels.text""",
            [written.key, is_correction],
        )
        store.execute(
            "INSERT INTO study_labels SELECT ?, document, text, label, ?, confidence, ?, slot FROM new_labels",
            [written.key, labelled_by, is_correction],
        )


def answers_in_source(store: Store, name: str) -> AnswerSet:
    kind_of(store, name)
    if not is_strings(store, name):
        raise RefvarError(
            f"{name} was not loaded as slot and text alone, so it keeps its own labels. A study has `refvar study "
            "label` and `refvar study review`."
        )
    [(corpus,)] = store.rows("SELECT corpus FROM source_records WHERE source = ?", [name])
    slots = set(store.column("SELECT slot FROM slot_records WHERE source = ?", [name]))
    others = [other for other in experiments_on(store, corpus) if not is_strings(store, other)]
    for experiment in sorted(others, key=lambda other: kind_of(store, other) != "human") or [name]:
        texts = Texts.of_experiment(store, experiment)
        if slots <= texts.gaps.keys():
            query = with_values(sql_text("labels/of_source"), {"source": name, "experiment": experiment})
            reload = partial(_load_with_labels, store, name, query)
            summary = with_values(sql_text("labels/label_summary"), {"source": name})
            return AnswerSet(
                name, label_key(name), texts, query, reload, summary, follows_experiment=experiment != name
            )
    raise RefvarError(
        f"To label the strings of {name}, refvar must know what their slots are about. Name, with --corpus, the "
        "corpus of an experiment that has all of them. A built-in one needs its full data (`refvar init --data`)."
    )


def _load_with_labels(store: Store, name: str, answers: str) -> None:
    [(kind, corpus, credit, origin, settings)] = store.rows(
        "SELECT kind, corpus, credit, origin, settings FROM source_records WHERE source = ?", [name]
    )
    source = Source(
        name,
        kind,
        corpus,
        credit,
        origin,
        json.loads(settings),
        forms=own_labels(store, name),
    )
    labelled = f"WITH written AS ({answers}) FROM ({sql_text('labels/labelled')})"
    with store.transaction():
        store.execute(f"CREATE OR REPLACE TEMPORARY TABLE relabelled AS {labelled}", {"key": label_key(name)})
        store.execute(
            "CREATE OR REPLACE TEMPORARY TABLE its_slots AS FROM slot_records WHERE source = ?",
            [name],
        )
        with loading(store, source, replace=True) as load:
            load.add("slot_records", "its_slots")
            load.add(
                "response_records",
                "(SELECT * EXCLUDE (document, is_a_persons) FROM relabelled ORDER BY ordinal)",
            )
        store.execute("DROP TABLE temp.relabelled; DROP TABLE temp.its_slots")
