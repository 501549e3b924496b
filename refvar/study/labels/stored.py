"""Reads a study's distinct answers and stores their labels."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from refvar.resources import sql_text
from refvar.store.connection import Store
from refvar.study.model import Study

LABEL_COLUMNS = pa.schema(
    {"document": pa.string(), "text": pa.string(), "label": pa.string(), "confidence": pa.float64()}
)


class Answer(NamedTuple):
    document: str
    text: str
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


def distinct_answers(store: Store, study: Study) -> list[Answer]:
    return [Answer(*row) for row in store.rows(sql_text("study/label_answers"), {"study": study.name})]


def save_labels(
    store: Store, study: Study, labels: Sequence[Label], labelled_by: str, *, is_correction: bool = False
) -> None:
    """A model's label replaces a model's label, and a correction a correction."""
    rows = pa.Table.from_pylist([label._asdict() for label in labels], LABEL_COLUMNS)
    with store.transaction(), store.registered("new_labels", rows):
        store.execute(
            """DELETE FROM study_labels USING new_labels
                WHERE study = ? AND is_correction = ?
                AND study_labels.document = new_labels.document AND study_labels.text = new_labels.text""",
            [study.name, is_correction],
        )
        store.execute(
            "INSERT INTO study_labels SELECT ?, document, text, label, ?, confidence, ? FROM new_labels",
            [study.name, labelled_by, is_correction],
        )
