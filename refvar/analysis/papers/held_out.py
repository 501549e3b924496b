"""Predictions for each document from the answers in the other documents."""

import numpy as np

from refvar.analysis.papers.aligned import Aligned, diffusion_matrices, mean_jsd
from refvar.maths.clusters import pooled
from refvar.maths.description_length import data_bits
from refvar.maths.divergence import Floats, Integers, jsd, normalised, smoothed

# Half a count a form (Krichevsky and Trofimov), so that an unseen form has a finite length.
PSEUDO_COUNT = 0.5


def from_other_documents(n: Integers, document: Integers, group: Integers | None = None) -> Floats:
    """For each row, the counts of its group in all documents but its own."""
    group = np.zeros_like(document) if group is None else group
    cells, cell = np.unique(document * (group.max() + 1) + group, return_inverse=True)
    return (pooled(n, group, group.max() + 1)[group] - pooled(n, cell, len(cells))[cell]).astype(float)


def held_out_matrices(n: Integers, original: Integers, document: Integers) -> Floats:
    """For each slot, the diffusion matrix of the other documents. An `original` of -1 is unknown."""
    forms = n.shape[1]
    by_original = (original[:, None] == np.arange(forms))[:, :, None] * n[:, None, :]
    return diffusion_matrices(from_other_documents(by_original, document))


def diffuse(p: Floats, matrices: Floats) -> Floats:
    return np.einsum("sc,scf->sf", p, matrices)


def held_out_statistics(data: Aligned) -> dict[str, dict[str, float | None]]:
    """Held out, a model pays for its mistakes and not for its parameters, so there are no model bits."""
    people = data.matched
    corpus = data.corpus.n[people.category]
    models = {
        "MaxEnt": np.ones(people.n.shape),
        "Constant, held out": from_other_documents(people.n, people.document) + PSEUDO_COUNT,
        "Cat C": corpus + PSEUDO_COUNT,
        "Cat E, held out": from_other_documents(people.n, people.document, people.category) + PSEUDO_COUNT,
    }
    if (people.original >= 0).any():
        models["Diff C, in sample"] = data.diffused(data.once)[0, people.category]
        models["Diff C, held out"] = diffuse(
            smoothed(corpus), held_out_matrices(people.n, people.original, people.document)
        )
    answers, statistics = people.by_category(data.once)[0], {}
    for name, weights in models.items():
        p = normalised(weights)
        by_category = pooled(p * people.slots.totals[:, None], people.category, len(answers))
        statistics[name] = {
            "jsd_by_slot": jsd(p, people.slots.p).mean(),
            "jsd_by_category": float(mean_jsd(by_category, answers)),
            "data_bits": data_bits(people.n, p),
        }
    return statistics
