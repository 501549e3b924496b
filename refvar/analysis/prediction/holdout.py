"""Decides which training slots a prediction must not see: those of the same text."""

import logging
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from refvar.analysis.prediction.cues import Items, text_marks, text_numbers
from refvar.maths.divergence import Integers
from refvar.models.regression import folds_of

log = logging.getLogger("refvar")

# Beyond this many texts, several are held out at once, so that time grows with the data and not its square.
MAX_SINGLY_HELD_OUT = 60
FOLDS = 10


@dataclass(frozen=True)
class Round:
    """One model: the rows that it predicts, and the training slots that it may see."""

    to_predict: Integers
    training: Integers


def _shared(to_predict: Items, training: Items) -> pd.DataFrame:
    """(row, row_training) pairs that come from the same text, or could."""
    unrelated = None not in (to_predict.corpus, training.corpus) and to_predict.corpus != training.corpus
    # Two corpora may well number their mentions alike; a copy of one is known by its documents.
    with_ids = to_predict.unit != "category" and not (unrelated and to_predict.keys["document"].notna().all())
    ours, theirs = text_marks(to_predict.keys, with_ids), text_marks(training.keys, with_ids)
    if to_predict.unit == "category" and not unrelated:
        placeless = to_predict.categories["category"][to_predict.keys["document"].isna()]
        ours, theirs = (
            pd.concat(
                [marks, pd.DataFrame({"row": names.index, "mark": "category " + names.astype("string")})]
            )
            for marks, names in ((ours, placeless), (theirs, training.categories["category"]))
        )
    return ours.merge(theirs, on="mark", suffixes=("", "_training"))


def _what_is_held_out(to_predict: Items, training: Items) -> str:
    if to_predict.unit == "category" and to_predict.keys["document"].isna().any():
        return f"{to_predict.source} is a tally without documents, so each category is predicted without its own slots"
    if training.keys[["document", "corpus_document"]].isna().all(axis=1).any():
        return (
            f"{training.source} has slots without a document, so single slots are held out; "
            "their neighbours in the text are not, which flatters a score"
        )
    return f"Each text that {training.source} has answers for is predicted without them"


def plan_rounds(to_predict: Items, training: Items, texts: Integers, seed: int) -> list[Round]:
    """`texts` numbers the training slots' texts."""
    many = len(np.unique(texts)) > MAX_SINGLY_HELD_OUT
    bundles = folds_of(texts, FOLDS, seed) if many else texts
    to_predict_texts = text_numbers(to_predict.keys)
    if to_predict.unit == "category" and to_predict.keys["document"].isna().any():
        # Whole texts would leave a common category nothing to learn from.
        bundles = pd.factorize(training.categories["category"], sort=True)[0]
    shared = _shared(to_predict, training)
    barred: dict[Hashable, set[int]] = defaultdict(set)
    for text, bundle in zip(to_predict_texts[shared["row"]], bundles[shared["row_training"]], strict=True):
        barred[text].add(int(bundle))
    rows: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for row, text in enumerate(to_predict_texts):
        rows[tuple(sorted(barred.get(text, ())))].append(row)
    if barred:
        log.info("%s (%d models).", _what_is_held_out(to_predict, training), len(rows))
    else:
        log.info("%s shares no text with %s, so nothing is held out.", to_predict.source, training.source)
    return [Round(np.array(own), np.flatnonzero(~np.isin(bundles, held))) for held, own in rows.items()]
