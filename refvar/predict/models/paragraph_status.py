"""The rule-based baseline of Castro Ferreira, Krahmer and Wubben (2016)."""

from functools import partial

import numpy as np
import pandas as pd

from refvar.errors import RefvarError
from refvar.maths.divergence import Floats, smoothed
from refvar.predict.models.model import Model, Training


def _predict(training: Training, to_predict: pd.DataFrame) -> Floats:
    """A name for a referent that is new in its paragraph, else a pronoun; if unknown, the pooled answers."""
    forms, status = training.forms, to_predict.iloc[:, 0]
    if "pronoun" not in forms or not {"name", "non_pronoun"}.intersection(forms):
        raise RefvarError(
            "paragraph_status needs the forms pronoun and name (or non_pronoun). Try naive_bayes."
        )
    certain = dict(zip(forms, np.eye(len(forms)), strict=True))
    shares = np.tile(training.counts.sum(axis=0).astype(float), (len(status), 1))
    shares[status.isin(["new"]).to_numpy()] = certain["name" if "name" in forms else "non_pronoun"]
    shares[status.isin(["given"]).to_numpy()] = certain["pronoun"]
    return smoothed(shares)


MODEL = Model(
    lambda _, blind: ["seen_paragraph" if blind else "paragraph_status"],
    lambda training: partial(_predict, training),
    needs="paragraphs",
    is_baseline=True,
)
