"""Ridge regression on every cue, with the penalty chosen on held-out texts. Each slot has the same weight."""

import pandas as pd

from refvar.maths.divergence import Floats, normalised
from refvar.models.design_matrix import design_matrices
from refvar.models.predictors.model import Model, Training
from refvar.models.regression import Regression, best_penalty


def _cues(available: list[str], blind: bool) -> list[str]:
    prefixes = ("seen_", "llm_") if blind else ("seen_", "llm_", "hidden_")
    return [name for name in available if name.startswith(prefixes)]


def _fit_predict(training: Training, to_predict: pd.DataFrame) -> Floats:
    known, unknown = design_matrices(training.cues, to_predict)
    shares = normalised(training.counts)
    return (
        Regression(known, shares)
        .fit(best_penalty(known, shares, training.texts, training.seed))
        .predict(unknown)
    )


MODEL = Model(_cues, _fit_predict, uses_llm=True)
