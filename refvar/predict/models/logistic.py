"""Plain regression. Every answer is an observation and the penalty is 1, as in scikit-learn by default."""

from refvar.predict.models.model import Model, Training
from refvar.predict.models.regression import CueModel, Design, Regression

SIGHTED_CUES = ["seen_role", "hidden_previous_form", "seen_animacy", "seen_recency", "hidden_paragraph"]
BLIND_CUES = ["seen_role", "seen_animacy", "seen_recency", "seen_paragraph"]


def _cues(available: list[str], blind: bool) -> list[str]:
    names = [*(BLIND_CUES if blind else SIGHTED_CUES), "seen_referent_type", "hidden_form"]
    further = ("seen_feature ", "hidden_feature ", "hidden_corpus ", "llm_log ", "lm_")
    names += [name for name in available if name.startswith(further)]
    return [name for name in names if not (blind and name.startswith("hidden_"))]


def _fit(training: Training) -> CueModel:
    design = Design(training.cues)
    return design.model(Regression(design.matrix, training.counts.astype(float)).fit(1.0).coefficients())


MODEL = Model(_cues, _fit, uses_llm=True)
