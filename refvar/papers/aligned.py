"""An experiment lined up with its corpus, as arrays that can be reweighted by document."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from refvar.compare.common_ground import CommonGround
from refvar.compare.counts import Counts, document_ids
from refvar.db.connection import Store
from refvar.db.sources import corpus_of
from refvar.errors import RefvarError
from refvar.maths.clusters import Cells, pooled
from refvar.maths.divergence import Floats, Integers, jsd, smoothed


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
        # Each is -1 for a category that the corpus lacks, or a form that is not known.
        self.category = corpus.rows_of("category", slots.keys["category"])
        self.original = pd.Index(slots.forms).get_indexer(pd.Index(slots.keys["original_form"]))
        self.document = documents.get_indexer(pd.Index(slots.keys[unit]))

        def per_document(group: Integers, groups: int) -> Cells:
            known = group >= 0
            return Cells(self.document[known], group[known], self.n[known], len(documents), groups)

        # For each row of document weights: counts as (category, form), and as (corpus form, form).
        self.by_category = per_document(self.category, len(corpus.n)).weighted
        self.by_original = per_document(self.original, len(slots.forms)).weighted
        numbers = np.arange(len(documents))
        self.overall = Cells(
            numbers, 0 * numbers, pooled(self.n, self.document, len(numbers)), len(numbers), 1
        )


class Aligned:
    """A corpus, an experiment on it and, optionally, an LLM's answers to the same texts."""

    def __init__(
        self, corpus: Counts, people: Counts, llm: Counts | None = None, notices: Sequence[str] = ()
    ) -> None:
        ids, self.resampled = document_ids(
            pd.concat([slots.keys for slots in (people, llm) if slots]), "slot"
        )
        documents = pd.Index(sorted(set(ids)))
        answers = partial(Answers, corpus=corpus, documents=documents, unit=str(ids.name))
        self.corpus, self.people, self.llm = corpus, answers(people), answers(llm) if llm else None
        # People's answers in the categories that the corpus has.
        self.matched = answers(people.take(np.flatnonzero(self.people.category >= 0)))
        self.forms, self.documents, self.notices = corpus.forms, len(documents), list(notices)
        self.once = np.ones((1, self.documents))

    def diffused(self, weights: Floats) -> Floats:
        return self.corpus.p @ diffusion_matrices(self.people.by_original(weights))


def read_aligned(store: Store, experiment: str, llm: str | None = None) -> Aligned:
    corpus_name = corpus_of(store, experiment)
    if corpus_name is None:
        raise RefvarError(f"{experiment} names no corpus. Load it with --corpus NAME.")
    ground = CommonGround(store, corpus_name, experiment, llm or experiment)
    corpus = ground.category_counts(corpus_name)

    def slots_of(name: str) -> Counts:
        slots = ground.slot_counts(name)
        if not len(ground.slots_in(slots, name, corpus_name, corpus.keys["category"]).n):
            raise RefvarError(f"{name} has no slot in a category of {corpus_name}.")
        return slots

    return Aligned(corpus, slots_of(experiment), slots_of(llm) if llm else None, ground.notices)
