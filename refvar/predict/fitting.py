"""Fits a model that can be saved, from the answers of one or more experiments."""

import logging
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from refvar.db.connection import Store
from refvar.db.sources import form_mapping
from refvar.errors import RefvarError
from refvar.maths.divergence import Floats, jsd, smoothed
from refvar.predict.cues import CueReader, Items, feature_definitions
from refvar.predict.language.scores import LanguageModel
from refvar.predict.models import best
from refvar.predict.models.model import Training
from refvar.predict.models.regression import folds_of
from refvar.predict.models.saved import (
    HIDDEN,
    Knowledge,
    LearntSource,
    SavedModel,
    UsedLanguageModel,
    Variant,
    combinations,
    needs_of,
)
from refvar.predict.unfamiliar import STATED_CUES
from refvar.progress import tracked

log = logging.getLogger("refvar")

SCORING_FOLDS = 5
# Each data set has labels of its own for these, and a caller who gave none would get less than the stated score.
NOT_CARRIED_OVER = ("seen_genre", "seen_referent_type")


def _errors(training: Training, cues: list[str], is_held: np.ndarray) -> Floats:
    """The JSD of each held slot, by a model that learnt from the others."""
    held = training.cues[is_held]
    known = [name for name in cues if held[name].notna().any()]
    regression = best.fit(training.part(np.flatnonzero(~is_held), known))
    return jsd(regression(held), smoothed(training.counts[is_held]))


def _variant(training: Training, given: Knowledge, cues: list[str]) -> Variant:
    folds = folds_of(training.texts, SCORING_FOLDS, training.seed)
    errors = [_errors(training, cues, folds == fold) for fold in np.unique(folds)] if folds.any() else []
    held_out = float(np.concatenate(errors).mean()) if errors else None
    return Variant(given, held_out, best.fit(training.part(np.arange(len(folds)), cues)))


def _learnt_source(training: Training, items: Items, is_own: np.ndarray, cues: list[str]) -> LearntSource:
    is_unseen = not is_own.all() and not np.isin(training.texts[is_own], training.texts[~is_own]).any()
    unseen_jsd = float(_errors(training, cues, is_own).mean()) if is_unseen else None
    answers = int(training.counts[is_own].sum())
    return LearntSource(items.source, items.corpus, int(is_own.sum()), answers, unseen_jsd)


def _cues_by_knowledge(available: list[str], lm_reads_ahead: bool) -> dict[Knowledge, list[str]]:
    """Only the combinations that differ in their cues."""
    needs = {name: needs_of(name, lm_reads_ahead) for name in available}
    allowed = {given: [name for name in available if needs[name] <= given] for given in combinations()}
    return {
        given: cues
        for given, cues in allowed.items()
        if given == frozenset().union(*map(needs.__getitem__, cues))
    }


# The matrices are small, so more threads only get in each other's way.
@threadpool_limits.wrap(limits=1, user_api="blas")
def fit(
    store: Store, learn_from: Sequence[str], blind: bool, language_model_at: str | Path | None, seed: int
) -> SavedModel:
    if not learn_from:
        raise RefvarError("Name at least one experiment to learn from, such as wsj_human.")
    sources = list(dict.fromkeys(learn_from))
    language_model = LanguageModel(language_model_at) if language_model_at else None
    reader = CueReader(store, True, language_model)
    seen = reader.training(sources, seed)
    with_originals = seen if blind else CueReader(store, False, language_model).training(sources, seed)
    experiments = list(map(reader.items, sources))
    if textless := [items.source for items in experiments if items.keys["text_digest"].isna().all()]:
        log.warning(
            "%s has no gapped texts, so it teaches nothing about the words around a gap. "
            "The built-in sources get theirs from `refvar init --data DIR`.",
            " and ".join(textless),
        )

    known = [name for name in with_originals.cues.dropna(axis=1, how="all") if name not in NOT_CARRIED_OVER]
    available = best.MODEL.choose_cues(known, blind)
    if not available:
        raise RefvarError(f"There is no known feature or text to learn from in {' or '.join(sources)}.")
    cues_for = _cues_by_knowledge(available, bool(language_model and language_model.files.is_masked))
    variants = [
        _variant(with_originals if given & HIDDEN else seen, given, cues)
        for given, cues in tracked(cues_for.items(), "Fitting")
    ]
    experiment_of_slot = np.repeat(np.arange(len(sources)), [len(items.keys) for items in experiments])
    languages = {items.is_english for items in experiments} - {None}
    return SavedModel(
        refvar_version=version("refvar-analytics"),
        forms=seen.forms,
        form_mapping=form_mapping(store),
        labels={
            cue: sorted({label for items in experiments for label in items.cues[cue].dropna()})
            for cue in STATED_CUES
        },
        features=feature_definitions(store),
        learnt_from=[
            _learnt_source(with_originals, items, experiment_of_slot == number, available)
            for number, items in enumerate(experiments)
        ],
        language_model=UsedLanguageModel(language_model.files.name, language_model.fingerprint())
        if language_model
        else None,
        is_english=languages.pop() if len(languages) == 1 else None,
        seed=seed,
        text_digests=sorted(
            {digest for items in experiments for digest in items.keys["text_digest"].dropna()}
        ),
        variants=variants,
    )
