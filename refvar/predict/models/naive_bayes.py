"""The model of Castro Ferreira, Krahmer and Wubben (2016), "Towards more variation in text generation"."""

import numpy as np
import pandas as pd

from refvar.maths.divergence import SMOOTHING, smoothed
from refvar.predict.models.model import Model, Training
from refvar.predict.models.regression import CueModel, Levels, Term

SIGHTED_CUES = ["seen_role", "text_status", "paragraph_status", "sentence_status", "distance_band"]
BLIND_CUES = ["seen_role", "seen_givenness", "seen_paragraph", "blind_sentence_status", "blind_distance_band"]


def _fit(training: Training) -> CueModel:
    """Every answer is an observation. A cue that is unknown, or has a label that training lacks, is left out."""
    counts, terms = training.counts, dict[str, Term]()
    for name, cue in training.cues.items():
        codes, levels = pd.factorize(cue.to_numpy(object), sort=True)
        table = np.full((len(levels), counts.shape[1]), SMOOTHING)
        np.add.at(table, codes[codes >= 0], counts[codes >= 0])
        terms[str(name)] = Levels(list(levels), np.log(table / table.sum(axis=0)))
    return CueModel(np.log(smoothed(counts.sum(axis=0))), terms)


MODEL = Model(lambda _, blind: BLIND_CUES if blind else SIGHTED_CUES, _fit, is_baseline=True)
