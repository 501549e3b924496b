"""The answers of a study or a source, and their stored labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from refvar.answers.texts import Texts
from refvar.errors import RefvarError
from refvar.resources import sql_text
from refvar.store.connection import Store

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
    query = f"WITH written AS ({written.query}) FROM ({sql_text('answers/distinct_answers')})"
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
