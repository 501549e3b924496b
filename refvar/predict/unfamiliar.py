"""Says when a context is outside what a model has learnt from."""

import logging
from collections.abc import Collection
from typing import Any

import pandas as pd

log = logging.getLogger("refvar")

# The cues whose labels come from the user's own annotation.
STATED_CUES = {
    "seen_role": "role",
    "seen_animacy": "animacy",
}
LABELS_SHOWN = 8


def warn_of_language(what: str, predicted_is_english: bool | None, learnt_is_english: bool | None) -> None:
    if None not in (predicted_is_english, learnt_is_english) and predicted_is_english != learnt_is_english:
        log.warning(
            "%s %s like English, unlike the texts that the model learnt from. Languages differ in how they refer, "
            "so do not rely on this prediction.",
            *(what, "looks" if predicted_is_english else "does not look"),
        )


def _listed(labels: Collection[str]) -> str:
    return ", ".join(sorted(labels)[:LABELS_SHOWN]) + (", ..." if len(labels) > LABELS_SHOWN else "")


def warn_of_labels(cue: str, values: Any, learnt: Collection[str]) -> None:
    """`cue` is one of STATED_CUES."""
    new = {label for label in pd.factorize(values)[1] if label not in learnt}
    if new and learnt:
        log.warning(
            "The model has not learnt the %s %s, which counts as unknown. It knows %s.",
            *(STATED_CUES[cue], _listed(new), _listed(learnt)),
        )
