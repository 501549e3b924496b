"""Table 2 of the 2024 paper: how many bits each model needs to encode the answers, in sample and held out."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import xlogy

from refvar.compare.counts import PSEUDO_COUNT, HeldOut
from refvar.db.connection import Store
from refvar.maths.clusters import pooled
from refvar.maths.divergence import BITS_PER_NAT, Floats, Integers, jsd, normalised, smoothed
from refvar.papers.aligned import Aligned, diffusion_matrices, mean_jsd

# The paper gives the diffusion matrix a resolution of 0.002%.
MATRIX_PRECISION = 50_000

SLOT_PRECISION, EXPERIMENT_PRECISION, CORPUS_PRECISION = 21, 7, 3
# What the printed row Diff C implies: its buckets, and the bits for each free cell of the matrix.
PRINTED_DIFFUSED_PRECISION, PRINTED_CELL_BITS = 8, 9

Statistics = dict[str, dict[str, float | None]]


@dataclass(frozen=True)
class Length:
    # The number of buckets that the probabilities were rounded to, if they were.
    precision: int | None
    data_bits: float
    # Data bits averaged over every distribution that the model has, matching or not.
    all_bits: float
    model_bits: float

    @property
    def total_bits(self) -> float:
        return self.data_bits + self.model_bits

    @property
    def log10_bayes_factor(self) -> float:
        """The evidence for matching distributions over arbitrary ones."""
        return float((self.all_bits - self.data_bits) * np.log10(2))


def data_bits(counts: Integers | Floats, p: Floats) -> float:
    return float(-xlogy(counts, p).sum() * BITS_PER_NAT)


def quantised(p: Floats, precision: int) -> Floats:
    """Each probability moved to the centre of its bucket, then renormalised."""
    return normalised(np.minimum(np.floor(p * precision), precision - 1) + 0.5)


def parameter_bits(distributions: int, forms: int, precision: int) -> float:
    return float(distributions * (forms - 1) * np.log2(precision))


def description_length(
    counts: Integers | Floats, p: Floats, precision: int | None = None, model_bits: float = 0
) -> Length:
    """Encode each row of `counts` with the same row of `p`."""
    return Length(precision, data_bits(counts, p), data_bits(counts.sum(axis=0), p) / len(p), model_bits)


def _statistics(lengths: dict[str, Length]) -> Statistics:
    floor = lengths["MaxEnt"].total_bits
    available = floor - lengths["Cat E"].total_bits
    return {
        model: {
            "precision": length.precision,
            "data_bits": length.data_bits,
            "model_bits": length.model_bits,
            "total_bits": length.total_bits,
            # On little data even Cat E costs more than it saves, and the percentage has no meaning.
            "percent": 100 * (floor - length.total_bits) / available if available > 0 else None,
            "all_bits": length.all_bits,
        }
        for model, length in lengths.items()
    }


def lengths_on_equal_terms(data: Aligned) -> Statistics:
    """Every model pays for its rounded distributions, of which it has one for each category with answers."""
    people, forms = data.matched, len(data.forms)
    used = np.unique(people.category)
    answers = people.by_category(data.once)[0, used]
    corpus = normalised(data.corpus.n[used])
    lengths = {"MaxEnt": description_length(answers, np.full(answers.shape, 1 / forms))}
    for name, counts, p, precision in (
        ("RE E", people.n, normalised(people.n), SLOT_PRECISION),
        ("Cat E", answers, normalised(answers), EXPERIMENT_PRECISION),
        ("Cat C", answers, corpus, CORPUS_PRECISION),
    ):
        lengths[name] = description_length(
            counts, quantised(p, precision), precision, parameter_bits(len(p), forms, precision)
        )
    if (people.original >= 0).any():
        # Diff C stores Cat C's distributions and the matrix; their product is not quantised again.
        matrix = diffusion_matrices(people.by_original(data.once))[0]
        bits = lengths["Cat C"].model_bits + parameter_bits(forms, forms, MATRIX_PRECISION)
        stored = quantised(corpus, CORPUS_PRECISION)
        lengths["Diff C"] = description_length(answers, stored @ matrix, CORPUS_PRECISION, bits)
        lengths["Diff C, unquantised"] = description_length(answers, corpus @ matrix, None, bits)
    return _statistics(lengths)


def lengths_as_printed(data: Aligned) -> Statistics:
    """Under the conventions that give the printed cells, which the paper does not state. docs/papers.md lists them."""
    people, forms = data.matched, len(data.forms)
    answers = people.by_category(data.once)[0]
    pooled, corpus = answers[answers.any(axis=1)], normalised(data.corpus.n + 1)
    diffused = corpus @ normalised(people.by_original(data.once)[0] + 1)
    lengths = {
        "MaxEnt": description_length(pooled, np.full(pooled.shape, 1 / forms)),
        "RE E": description_length(
            people.n, normalised(people.n + 1), None, parameter_bits(len(people.n), forms, SLOT_PRECISION)
        ),
    }
    for name, counts, p, precision, bits in (
        (
            "Cat E",
            pooled,
            normalised(pooled + 1),
            EXPERIMENT_PRECISION,
            parameter_bits(len(pooled), forms, EXPERIMENT_PRECISION),
        ),
        ("Cat C", answers, corpus, CORPUS_PRECISION, 0),
        ("Diff C", answers, diffused, PRINTED_DIFFUSED_PRECISION, forms * (forms - 1) * PRINTED_CELL_BITS),
    ):
        lengths[name] = description_length(counts, quantised(p, precision), precision, bits)
    statistics = _statistics(lengths)
    for name, length in lengths.items():
        statistics[name]["all_bits"] = length.all_bits + length.model_bits
        statistics[name]["log10_bayes_factor"] = None if name == "MaxEnt" else length.log10_bayes_factor
    # The printed percentage of Cat C counts the model bits that its printed lengths leave out.
    paying = replace(lengths["Cat C"], model_bits=parameter_bits(len(pooled), forms, CORPUS_PRECISION))
    statistics["Cat C"]["percent"] = _statistics(lengths | {"Cat C": paying})["Cat C"]["percent"]
    return statistics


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
