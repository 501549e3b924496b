"""The model of Castro Ferreira, Krahmer and Wubben (2016), "Towards more variation in text generation"."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from refvar.maths.divergence import SMOOTHING, Floats, smoothed
from refvar.models.predictors.model import Model, Training

SIGHTED_CUES = ["seen_role", "text_status", "paragraph_status", "sentence_status", "distance_band"]
BLIND_CUES = ["seen_role", "seen_givenness", "seen_paragraph", "blind_sentence_status", "blind_distance_band"]


def _fit_predict(training: Training, to_predict: pd.DataFrame) -> Floats:
    """Every answer is an observation. A cue that is unknown, or has a label that training lacks, is left out."""
    counts = training.counts
    scores = np.tile(np.log(smoothed(counts.sum(axis=0))), (len(to_predict), 1))
    for name, cue in training.cues.items():
        codes, levels = pd.factorize(cue.to_numpy(object), sort=True)
        table = np.full((len(levels), counts.shape[1]), SMOOTHING)
        np.add.at(table, codes[codes >= 0], counts[codes >= 0])
        new_codes = pd.Index(levels).get_indexer(pd.Index(to_predict[name].to_numpy(object)))
        known = new_codes >= 0
        scores[known] += np.log(table / table.sum(axis=0))[new_codes[known]]
    return softmax(scores, axis=1)


MODEL = Model(lambda _, blind: BLIND_CUES if blind else SIGHTED_CUES, _fit_predict)
