"""The baselines of Castro Ferreira, Krahmer and Wubben (2016), "Towards more variation in text generation"."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from refvar.maths.divergence import SMOOTHING, Floats, Integers, smoothed


def paragraph_status(status: pd.Series, forms: list[str], counts: Integers) -> Floats:
    """A name for a referent that is new in its paragraph, else a pronoun; if unknown, the pooled answers."""
    certain = dict(zip(forms, np.eye(len(forms)), strict=True))
    shares = np.tile(counts.sum(axis=0).astype(float), (len(status), 1))
    shares[status.isin(["new"]).to_numpy()] = certain["name" if "name" in forms else "non_pronoun"]
    shares[status.isin(["given"]).to_numpy()] = certain["pronoun"]
    return smoothed(shares)


def naive_bayes(training: pd.DataFrame, counts: Integers, wanted: pd.DataFrame) -> Floats:
    """Every answer is an observation. A cue that is unknown, or has a label that training lacks, is left out."""
    scores = np.tile(np.log(smoothed(counts.sum(axis=0))), (len(wanted), 1))
    for name, cue in training.items():
        codes, levels = pd.factorize(cue.to_numpy(object), sort=True)
        table = np.full((len(levels), counts.shape[1]), SMOOTHING)
        np.add.at(table, codes[codes >= 0], counts[codes >= 0])
        wanted_codes = pd.Index(levels).get_indexer(pd.Index(wanted[name].to_numpy(object)))
        known = wanted_codes >= 0
        scores[known] += np.log(table / table.sum(axis=0))[wanted_codes[known]]
    return softmax(scores, axis=1)
