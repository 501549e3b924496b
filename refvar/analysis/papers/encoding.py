"""Table 2 of the 2024 paper: how many bits each model needs to encode an experiment's answers."""

import numpy as np

from refvar.analysis.papers.aligned import Aligned, diffusion_matrices
from refvar.maths.description_length import (
    MATRIX_PRECISION,
    Length,
    description_length,
    parameter_bits,
    quantised,
)
from refvar.maths.divergence import normalised

SLOT_PRECISION, EXPERIMENT_PRECISION, CORPUS_PRECISION = 21, 7, 3


def description_lengths(data: Aligned) -> dict[str, tuple[int | None, Length]]:
    """Each model's precision and length. A model has a distribution for each category that has answers."""
    people, forms = data.people, len(data.forms)
    used = np.unique(people.category)
    answers = people.by_category(data.once)[0, used].astype(np.int64)
    corpus = normalised(data.corpus.n[used])
    models = {
        "MaxEnt": (answers, np.full(answers.shape, 1 / forms), None),
        "RE E": (people.n, normalised(people.n), SLOT_PRECISION),
        "Cat E": (answers, normalised(answers), EXPERIMENT_PRECISION),
        "Cat C": (answers, corpus, CORPUS_PRECISION),
    }
    lengths = {name: (model[2], description_length(*model)) for name, model in models.items()}
    if (people.original >= 0).any():
        # Diff C stores Cat C's distributions and the matrix; their product is not quantised again.
        matrix = diffusion_matrices(people.by_original(data.once))[0]
        bits = lengths["Cat C"][1].model_bits + parameter_bits(forms, forms, MATRIX_PRECISION)
        stored = quantised(corpus, CORPUS_PRECISION)
        lengths["Diff C"] = (CORPUS_PRECISION, description_length(answers, stored @ matrix, None, bits))
        lengths["Diff C, unquantised"] = (None, description_length(answers, corpus @ matrix, None, bits))
    return lengths


def length_statistics(lengths: dict[str, tuple[int | None, Length]]) -> dict[str, dict[str, float | None]]:
    floor = lengths["MaxEnt"][1].total_bits
    available = floor - lengths["Cat E"][1].total_bits
    return {
        model: {
            "precision": precision,
            "data_bits": length.data_bits,
            "model_bits": length.model_bits,
            "total_bits": length.total_bits,
            # On little data even Cat E costs more than it saves, and the percentage has no meaning.
            "percent": 100 * (floor - length.total_bits) / available if available > 0 else None,
            "all_bits": length.all_bits,
            "log10_bayes_factor": None if model == "MaxEnt" else length.log10_bayes_factor,
        }
        for model, (precision, length) in lengths.items()
    }
