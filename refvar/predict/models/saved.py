"""A saved model and its JSON file. It has a regression for each combination of what a caller may know of a gap."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from refvar.errors import InputError
from refvar.files.outputs import write_text
from refvar.files.text import ALWAYS_UTF8, open_text, reading
from refvar.maths.divergence import Floats
from refvar.predict.models.regression import CueModel, Cues, row_count

# Each kind, most telling first: the cue that shows whether it is known, and the names of the cues that need it.
_KINDS = {
    "original": ("hidden_form", r"^hidden_(?!feature )"),
    "features": ("", r"^hidden_feature "),
    "text before": ("seen_word_before", r"^lm_|^seen_(word_|subject_|(words|names|pronouns)_between)"),
    "text after": ("seen_word_after", r"^seen_word_after"),
    "role": ("seen_role", r"^seen_(\w*role|continued_subject)"),
    "animacy": ("seen_animacy", r"^\w*animacy"),
}
KINDS = tuple(_KINDS)
DECIDING_CUES = {kind: cue for kind, (cue, _) in _KINDS.items()}

Knowledge = frozenset[str]
# What a participant was not shown.
HIDDEN = frozenset({"original", "features"})

FORMAT = "refvar predictor"
# Raise it when the layout or the meaning of a cue changes, and keep reading the earlier ones.
VERSION = 1
MAX_CHARACTERS = 50_000_000
_LIST_OF_NUMBERS = re.compile(r"\[\n[-+.,\de\s]+\]")


def needs_of(cue: str, lm_reads_ahead: bool) -> Knowledge:
    needs = {kind for kind, (_, pattern) in _KINDS.items() if re.search(pattern, cue)}
    return frozenset(needs | {"text after"} if lm_reads_ahead and cue.startswith("lm_") else needs)


def combinations() -> Iterator[Knowledge]:
    """From all to nothing, so the first that a gap allows is the best."""
    for chosen in product((True, False), repeat=len(KINDS)):
        yield frozenset(kind for kind, is_chosen in zip(KINDS, chosen, strict=True) if is_chosen)


def in_order(knowledge: Knowledge) -> list[str]:
    return [kind for kind in KINDS if kind in knowledge]


def known_in(cues: Cues, learnt: Sequence[str]) -> dict[str, np.ndarray]:
    """For each kind, the rows that have it. If a model has not `learnt` its deciding cue, any other of them will do."""
    known = {}
    for kind, (deciding, pattern) in _KINDS.items():
        own = [deciding] if deciding in learnt else [cue for cue in learnt if re.search(pattern, cue)]
        known[kind] = np.zeros(row_count(cues), bool)
        for cue in own:
            known[kind] |= cue in cues and np.asarray(pd.notna(cues[cue]))
    return known


@dataclass(frozen=True)
class Variant:
    """The regression for a gap of which this much is known."""

    given: Knowledge
    # Mean JSD a slot, with its text held out. None if there was only one text.
    held_out_jsd: float | None
    regression: CueModel


@dataclass(frozen=True)
class LearntSource:
    source: str
    corpus: str | None
    slots: int
    answers: int
    # Mean JSD a slot of a model that learnt from the other experiments alone, if they share no text with this one.
    unseen_jsd: float | None


@dataclass(frozen=True)
class UsedLanguageModel:
    name: str
    # What it gives for a fixed sentence.
    fingerprint: list[float]


@dataclass(frozen=True)
class SavedModel:
    refvar_version: str
    forms: list[str]
    # The form that each finer one counts as.
    form_mapping: dict[str, str]
    # The roles and animacies that it has met, by cue.
    labels: dict[str, list[str]]
    # The definition of each feature of the set that it was fitted under.
    features: dict[str, str]
    learnt_from: list[LearntSource]
    language_model: UsedLanguageModel | None
    is_english: bool | None
    seed: int
    # To notice a text that it has learnt from, without holding the text.
    text_digests: list[str]
    # The one that is given most comes first, and the last is given nothing.
    variants: list[Variant]

    @property
    def is_blind(self) -> bool:
        return HIDDEN.isdisjoint(self.variants[0].given)

    @property
    def cues(self) -> list[str]:
        return list(self.variants[0].regression.terms)

    def predict(self, cues: Cues, *, blind: bool, has_text_after: np.ndarray) -> Floats:
        """Each row gets the regression that was fitted for what is known of it."""
        known = known_in(cues, self.cues)
        for kind in HIDDEN:
            known[kind] &= not blind
        known["text after"] &= has_text_after
        for kind in ("role", "animacy"):
            if labels := self.labels[DECIDING_CUES[kind]]:
                codes, distinct = pd.factorize(cues[DECIDING_CUES[kind]])
                known[kind] &= np.array([*(label in labels for label in distinct), False])[codes]
        shares = np.empty((len(has_text_after), len(self.forms)))
        is_waiting = np.ones(len(shares), bool)
        for variant in self.variants:
            rows = np.logical_and.reduce([is_waiting, *(known[kind] for kind in variant.given)])
            if rows.any():
                shares[rows] = variant.regression(cues)[rows]
                is_waiting &= ~rows
        return shares


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _written(variant: Variant) -> dict[str, Any]:
    return {
        "given": in_order(variant.given),
        "held_out_jsd": variant.held_out_jsd,
        **variant.regression.written(),
    }


def write_model(model: SavedModel, path: Path) -> None:
    content = {
        "format": FORMAT,
        "version": VERSION,
        **asdict(model),
        "variants": list(map(_written, model.variants)),
    }
    text = json.dumps(
        content | {"checksum": _checksum(content)}, indent=1, ensure_ascii=False, allow_nan=False
    )
    write_text(path, _LIST_OF_NUMBERS.sub(lambda found: "".join(found[0].split()), text) + "\n")


def _variant(written: dict[str, Any]) -> Variant:
    return Variant(frozenset(written["given"]), written["held_out_jsd"], CueModel.read(written))


def _content(path: Path) -> dict[str, Any]:
    with reading(path), open_text(path, ALWAYS_UTF8, "replace") as file:
        text = file.read(MAX_CHARACTERS)
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged, or is no model from `refvar fit`: it is not whole JSON."
        ) from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{path} is no model from `refvar fit`.")
    return content


def read_model(path: Path) -> SavedModel:
    content = _content(path)
    version = content.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path} is a model of version {version}, from a newer refvar; this one reads up to {VERSION}. "
            "Upgrade refvar."
        )
    # One wrong digit would give wrong predictions that look right.
    if content.pop("checksum", None) != _checksum(content):
        raise InputError(
            f"{path} is damaged, or was edited: its checksum does not match. Run `refvar fit` again."
        )
    del content["format"], content["version"]
    content["learnt_from"] = [LearntSource(**source) for source in content["learnt_from"]]
    content["language_model"] = content["language_model"] and UsedLanguageModel(**content["language_model"])
    content["variants"] = list(map(_variant, content["variants"]))
    return SavedModel(**content)
