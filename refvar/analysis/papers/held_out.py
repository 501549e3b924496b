"""Predictions for each document from the answers in the other documents."""

import numpy as np

from refvar.analysis.counts import PSEUDO_COUNT, HeldOut
from refvar.analysis.papers.aligned import Aligned, mean_jsd
from refvar.maths.clusters import pooled
from refvar.maths.description_length import data_bits
from refvar.maths.divergence import jsd, normalised, smoothed
from refvar.store.connection import Store


def held_out_statistics(store: Store, data: Aligned) -> dict[str, dict[str, float | None]]:
    """Held out, a model pays for its mistakes and not for its parameters, so there are no model bits."""
    people = data.matched
    corpus, others = data.corpus.n[people.category], HeldOut(store, people.slots, people.document)
    models = {
        "MaxEnt": np.ones(people.n.shape),
        "Constant, held out": others.counts("in_any_slot") + PSEUDO_COUNT,
        "Cat C": corpus + PSEUDO_COUNT,
        "Cat E, held out": others.counts("in_same_category") + PSEUDO_COUNT,
    }
    if (people.original >= 0).any():
        models["Diff C, in sample"] = data.diffused(data.once)[0, people.category]
        models["Diff C, held out"] = others.diffused(smoothed(corpus))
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
