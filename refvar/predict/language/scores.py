"""A language model's cues at the gaps of passages. They are stored, so that a second run loads no model."""

import hashlib
import logging
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from refvar.errors import RefvarError
from refvar.maths.divergence import Floats
from refvar.predict.language.files import find_model
from refvar.predict.language.network import Network
from refvar.predict.language.passage import CLASSES, MEASURES, Passage
from refvar.progress import tracked

log = logging.getLogger("refvar")

# Raise it when the same model and passage would give other measures.
RECIPE = 1
# What is read is stored in steps of about this much text, so an interrupted run loses little.
CHARACTERS_A_STEP = 20_000
SMALLEST_MASS = 1e-3
# Two models that give the same measures here are taken to be the same.
PROBE = Passage(("Last year the mayor opened a bridge, and ", " said that it was ", " own idea."))


@contextmanager
def _stored_scores() -> Iterator[sqlite3.Connection]:
    import pooch

    path = (
        Path(os.environ.get("REFVAR_CACHE") or pooch.os_cache("refvar")).expanduser()
        / "language-model.sqlite"
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=60)) as stored:
            stored.execute("CREATE TABLE IF NOT EXISTS scores (key TEXT PRIMARY KEY, measures BLOB)")
            yield stored
    except sqlite3.Error as error:
        raise RefvarError(
            f"Cannot keep the language model's scores in {path}: {error}. "
            "Delete the file, or set REFVAR_CACHE to another folder."
        ) from error


def _steps(passages: dict[str, Passage]) -> Iterator[dict[str, Passage]]:
    step, size = dict[str, Passage](), 0
    for key, passage in passages.items():
        step[key], size = passage, size + sum(map(len, passage.pieces))
        if size >= CHARACTERS_A_STEP:
            yield step
            step, size = {}, 0
    if step:
        yield step


class LanguageModel:
    def __init__(self, name: str | Path) -> None:
        self.files = find_model(name)

    @cached_property
    def _network(self) -> Network:
        return Network(self.files)

    def _key(self, passage: Passage) -> str:
        return hashlib.sha256(ascii((RECIPE, self.files, passage)).encode()).hexdigest()

    def measures(self, passages: Sequence[Passage]) -> list[Floats]:
        """For each passage, a row a gap and a column for each of MEASURES."""
        keys = list(map(self._key, passages))
        with _stored_scores() as stored:

            def look_up(key: str) -> tuple[bytes] | None:
                return stored.execute("SELECT measures FROM scores WHERE key = ?", [key]).fetchone()

            unread = {key: passage for key, passage in zip(keys, passages, strict=True) if not look_up(key)}
            steps = list(_steps(unread))
            if len(steps) > 1:
                log.info(
                    "%s reads %d passages. Their scores are kept for the next run.",
                    self.files.name,
                    len(unread),
                )
            for step in tracked(steps, "Reading") if len(steps) > 1 else steps:
                read = self._network.measures(list(step.values()))
                with stored:
                    stored.executemany(
                        "REPLACE INTO scores VALUES (?, ?)",
                        zip(step, map(np.ndarray.tobytes, read), strict=True),
                    )
            return [np.frombuffer(row[0]).reshape(-1, len(MEASURES)) for row in map(look_up, keys) if row]

    def fingerprint(self) -> list[float]:
        return self.measures([PROBE])[0].ravel().tolist()


def as_cues(measures: Floats, animacy: Any) -> dict[str, Floats]:
    """From a row of MEASURES a gap. The same probability of a pronoun means more for a person than for a thing."""
    masses = measures[:, : len(CLASSES)] + SMALLEST_MASS
    shares = masses / masses.sum(axis=1, keepdims=True)
    labels = np.asarray(animacy, object)
    sign = np.select([labels == "human", labels == "other"], [1, -1], np.nan)
    cues = {"lm_entropy": measures[:, len(CLASSES)]}
    for name, mass, share in zip(CLASSES, masses.T, shares.T, strict=True):
        cues[f"lm_log {name}"], cues[f"lm_share {name}"] = np.log(mass), share
        cues[f"lm_share_by_animacy {name}"] = sign * (share - 1 / len(CLASSES))
    return cues
