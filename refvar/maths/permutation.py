"""Permutation tests of whether categories matter.

Categories are shuffled among the slots of one document, so that whatever a document's slots share (its
referent, its participants) cannot pass for an effect of category.
"""

from collections.abc import Callable

import numpy as np

from refvar.maths.divergence import Floats, Integers, jsd, smoothed
from refvar.maths.pairs import distinct_rows, group_by_tally

# The pair test keeps a square matrix of distinct tallies. Beyond this it tests a random sample of slots.
MAX_TALLIES = 3000


def _lower_tail(
    statistic: Callable[[Integers], float],
    category: Integers,
    document: Integers,
    permutations: int,
    random: np.random.Generator,
) -> float:
    observed, in_place = statistic(category), np.argsort(document, kind="stable")
    as_low = 1
    for _ in range(permutations):
        shuffled = np.empty_like(category)
        shuffled[in_place] = category[np.argsort(document + random.random(len(document)))]
        as_low += statistic(shuffled) <= observed + 1e-12
    return as_low / (permutations + 1)


def slots_alike_p_value(
    counts: Integers, category: Integers, document: Integers, permutations: int, random: np.random.Generator
) -> float:
    """H1: slots that share a category have a lower mean JSD than chance would give."""
    if len(distinct_rows(counts)[0]) > MAX_TALLIES:
        sample = random.choice(len(counts), MAX_TALLIES, replace=False)
        counts, category, document = counts[sample], category[sample], document[sample]
    distinct, tally = distinct_rows(counts)
    p = smoothed(distinct)
    divergences = np.array([jsd(row, p) for row in p])

    def summed_over_pairs(categories: Integers) -> float:
        members = group_by_tally(categories, tally)
        return float(members.multiply(members @ divergences).sum())

    return _lower_tail(summed_over_pairs, category, document, permutations, random)


def corpus_alike_p_value(
    counts: Integers,
    category: Integers,
    document: Integers,
    corpus_p: Floats,
    permutations: int,
    random: np.random.Generator,
) -> float:
    """H2: answers pooled by category are closer to that category's row of `corpus_p` than chance would give."""
    used = np.unique(category)

    def mean_divergence(categories: Integers) -> float:
        pooled = np.array([np.bincount(categories, form, len(corpus_p)) for form in counts.T]).T
        return float(jsd(corpus_p[used], smoothed(pooled[used])).mean())

    return _lower_tail(mean_divergence, category, document, permutations, random)
