"""Ridge regression on every cue, with the penalty chosen on held-out texts. Each slot has the same weight."""

from refvar.maths.divergence import normalised
from refvar.predict.models.model import Model, Training
from refvar.predict.models.regression import CueModel, Design, Regression, best_penalty


def _cues(available: list[str], blind: bool) -> list[str]:
    prefixes = ("seen_", "llm_", "lm_") if blind else ("seen_", "llm_", "lm_", "hidden_")
    return [name for name in available if name.startswith(prefixes)]


def fit(training: Training) -> CueModel:
    design, shares = Design(training.cues), normalised(training.counts)
    penalty = best_penalty(design.matrix, shares, training.texts, training.seed)
    return design.model(Regression(design.matrix, shares).fit(penalty).coefficients())


MODEL = Model(_cues, fit, uses_llm=True)
