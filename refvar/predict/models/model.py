"""What a predictor is given, and what it offers. cues.sql defines the cues, and says what their prefixes mean."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from refvar.maths.divergence import Floats, Integers


@dataclass(frozen=True)
class Training:
    """One row per slot. `counts` has a column per form, and `texts` numbers the text that the slot is in."""

    cues: pd.DataFrame
    counts: Integers
    texts: Integers
    forms: list[str]
    seed: int

    def part(self, rows: Integers, cues: list[str]) -> "Training":
        return Training(
            self.cues.iloc[rows][cues], self.counts[rows], self.texts[rows], self.forms, self.seed
        )


@dataclass(frozen=True)
class Model:
    # Picks from the available cues, given whether the model is blind.
    choose_cues: Callable[[list[str], bool], list[str]]
    # What it returns gives a distribution for each row of cues.
    fit: Callable[[Training], Callable[[pd.DataFrame], Floats]]
    # Whether it takes an LLM's answers, and a language model's probabilities.
    uses_llm: bool = False
    # For a model that rests on one cue, what that cue needs of a source.
    needs: str | None = None
    # A published baseline keeps to its own definition.
    is_baseline: bool = False
