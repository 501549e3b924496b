"""An experiment lined up with its corpus, as arrays that can be reweighted by document."""

import logging

import numpy as np
import pandas as pd
from scipy import sparse

from refvar.analysis.counts import Counts, category_counts, document_ids, slot_counts
from refvar.errors import RefvarError
from refvar.maths.divergence import Floats, Integers, jsd, smoothed
from refvar.store.connection import Store
from refvar.store.sources import corpus_of

log = logging.getLogger("refvar")


def diffusion_matrices(counts: Floats) -> Floats:
    """As the diffusion_matrix view, for reweighted counts: a corpus form without answers stays itself."""
    totals = counts.sum(axis=-1, keepdims=True)
    return np.where(totals > 0, counts / np.where(totals > 0, totals, 1), np.eye(counts.shape[-1]))


def mean_jsd(first: Floats, second: Floats, weights: Floats | None = None) -> Floats:
    """Mean JSD over the categories (the last axis but one) that both sides have."""
    first, second = np.broadcast_arrays(first, second)
    shared = np.logical_and(first.any(axis=-1), second.any(axis=-1))
    values = jsd(*(smoothed(np.where(shared[..., None], side, 1)) for side in (first, second)))
    used = shared * (1 if weights is None else weights)
    with np.errstate(invalid="ignore"):
        return (values * used).sum(axis=-1) / used.sum(axis=-1)


class Answers:
    """One experiment's slots, indexed by the corpus's categories and by shared document numbers."""

    def __init__(self, slots: Counts, corpus: Counts, documents: pd.Index, unit: str) -> None:
        self.slots, self.n = slots, slots.n
        self.category = corpus.rows_of("category", slots.keys["category"])
        self.original = pd.Index(slots.forms).get_indexer(pd.Index(slots.keys["original_form"]))
        self.document = documents.get_indexer(pd.Index(slots.keys[unit]))
        self._by_category = self._per_document(self.category, len(corpus.n), len(documents))
        self._by_original = self._per_document(self.original, len(slots.forms), len(documents))

    def _per_document(self, group: Integers, groups: int, documents: int) -> sparse.csr_array:
        forms, known = self.n.shape[1], group >= 0
        cells = (group[known, None] * forms + np.arange(forms)).ravel()
        rows = np.repeat(self.document[known], forms)
        return sparse.csr_array(
            (self.n[known].ravel().astype(float), (rows, cells)), (documents, groups * forms)
        )

    def by_category(self, weights: Floats) -> Floats:
        """Counts as (row of document weights, category, form)."""
        return (weights @ self._by_category).reshape(len(weights), -1, self.n.shape[1])

    def by_original(self, weights: Floats) -> Floats:
        """Counts as (row of document weights, corpus form, form)."""
        return (weights @ self._by_original).reshape(len(weights), -1, self.n.shape[1])


class Aligned:
    """A corpus, an experiment on it and, optionally, an LLM's answers to the same texts."""

    def __init__(self, corpus: Counts, people: Counts, llm: Counts | None = None) -> None:
        experiments = [people, llm] if llm else [people]
        ids, self.resampled = document_ids(pd.concat([slots.keys for slots in experiments]), "slot")
        documents = pd.Index(sorted(set(ids)))
        answers = [Answers(slots, corpus, documents, str(ids.name)) for slots in experiments]
        self.corpus, self.people, self.llm = corpus, answers[0], answers[1] if llm else None
        self.forms, self.documents = corpus.forms, len(documents)
        self.once = np.ones((1, self.documents))

    def diffused(self, weights: Floats) -> Floats:
        return self.corpus.p @ diffusion_matrices(self.people.by_original(weights))


def read_aligned(store: Store, experiment: str, llm: str | None = None) -> Aligned:
    corpus_name = corpus_of(store, experiment)
    if corpus_name is None:
        raise RefvarError(f"{experiment} names no corpus. Load it with --corpus NAME.")
    corpus = category_counts(store, corpus_name)

    def in_corpus_categories(name: str) -> Counts:
        slots = slot_counts(store, name)
        shared = slots.keys["category"].isin(corpus.keys["category"])
        if corpus_of(store, name) != corpus_name or not shared.any():
            raise RefvarError(f"{name} has no slot in a category of {corpus_name}.")
        if not shared.all():
            log.warning(
                "%d slots of %s are left out: %s lacks their categories.", (~shared).sum(), name, corpus_name
            )
        return slots.take(np.flatnonzero(shared))

    return Aligned(corpus, in_corpus_categories(experiment), in_corpus_categories(llm) if llm else None)
