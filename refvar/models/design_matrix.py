"""Turns a table of cues into a matrix of numbers, using the training rows alone."""

import numpy as np
import pandas as pd

from refvar.maths.divergence import Floats

# Two standard deviations put a number on the scale of a yes-or-no cue, so that one penalty suits both.
SPREADS_PER_UNIT = 2


def _numbers(training: Floats, to_predict: Floats) -> tuple[Floats, Floats]:
    known = training[~np.isnan(training)]
    if not len(known) or known.min() == known.max():
        return np.empty((len(training), 0)), np.empty((len(to_predict), 0))

    def scaled(values: Floats) -> Floats:
        # Clipping keeps a corpus's long chains from being extrapolated to.
        centred = np.clip(values, known.min(), known.max()) - known.mean()
        return np.nan_to_num(centred / (SPREADS_PER_UNIT * known.std()))[:, None]

    return scaled(training), scaled(to_predict)


def _labels(training: np.ndarray, to_predict: np.ndarray) -> tuple[Floats, Floats]:
    codes, levels = pd.factorize(training, sort=True)
    if len(levels) < 2:
        return np.empty((len(training), 0)), np.empty((len(to_predict), 0))
    shares = np.bincount(codes[codes >= 0]) / (codes >= 0).sum()
    # The last row, all zeros, is for code -1.
    rows = np.vstack([np.eye(len(levels)) - shares, np.zeros(len(levels))])
    return rows[codes], rows[pd.Index(levels).get_indexer(pd.Index(to_predict))]


def design_matrices(training: pd.DataFrame, to_predict: pd.DataFrame) -> tuple[Floats, Floats]:
    """Centred columns, in which an unknown cue, or a label that training lacks, is the training mean."""
    pairs = [(np.empty((len(training), 0)), np.empty((len(to_predict), 0)))]
    for name, cue in training.items():
        if pd.api.types.is_float_dtype(cue):
            pairs.append(_numbers(cue.to_numpy(float), to_predict[name].to_numpy(float)))
        else:
            pairs.append(_labels(cue.to_numpy(object), to_predict[name].to_numpy(object)))
    return np.hstack([pair[0] for pair in pairs]), np.hstack([pair[1] for pair in pairs])
