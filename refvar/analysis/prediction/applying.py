"""Predicts a loaded source with a saved model."""

import logging
from pathlib import Path

import numpy as np

from refvar.analysis.prediction.cues import CueReader, Items, feature_definitions, in_batches
from refvar.analysis.prediction.unfamiliar import STATED_CUES, warn_of_labels, warn_of_language
from refvar.errors import RefvarError
from refvar.maths.divergence import Floats
from refvar.models.language.scores import LanguageModel
from refvar.models.saved.knowledge import HIDDEN, known_in
from refvar.models.saved.model import SavedModel
from refvar.store.connection import Store
from refvar.store.sources import form_mapping, form_names

log = logging.getLogger("refvar")

# Machines round a language model's sums differently.
FINGERPRINT_TOLERANCE = 0.01


def language_model_of(model: SavedModel, found_at: str | Path | None) -> LanguageModel | None:
    """The language model that `model` was fitted with. It may have moved."""
    if model.language_model is None:
        if found_at is not None:
            raise RefvarError(
                "This model was fitted without a language model. Give it to `refvar fit` instead."
            )
        return None
    found = LanguageModel(found_at or model.language_model.name)
    if not np.allclose(found.fingerprint(), model.language_model.fingerprint, 0, FINGERPRINT_TOLERANCE):
        raise RefvarError(
            f"{found.files.name} gives other probabilities than {model.language_model.name} did when this model "
            "was fitted. Name that one with --language-model, or fit again."
        )
    return found


def _check_feature_set(store: Store, model: SavedModel, blind: bool) -> None:
    advice = "Give --features the set that it was fitted under, or leave it out if there was none."
    # A later release may know finer forms than the one that saved the model.
    if form_names(store) != model.forms or not model.form_mapping.items() <= form_mapping(store).items():
        raise RefvarError(
            f"The model predicts its own {', '.join(model.forms)}, not {', '.join(form_names(store))}. {advice}"
        )
    by_feature = ("seen_feature ",) if blind else ("seen_feature ", "hidden_feature ", "hidden_corpus ")
    if any(cue.startswith(by_feature) for cue in model.cues) and feature_definitions(store) != model.features:
        raise RefvarError(f"The model rests on its own definitions of {', '.join(model.features)}. {advice}")


def _has_learnt_from(model: SavedModel, items: Items) -> bool:
    """By its texts, or where one side has none, by its name."""
    digests = items.keys["text_digest"].dropna()
    if len(digests) and model.text_digests:
        return bool(digests.isin(model.text_digests).any())
    names = {name for learnt in model.learnt_from for name in (learnt.source, learnt.corpus) if name}
    return not names.isdisjoint((items.source, items.corpus))


def _warn_of_unfamiliar(model: SavedModel, items: Items, blind: bool) -> None:
    warn_of_language(items.source, items.is_english, model.is_english)
    for cue in STATED_CUES:
        warn_of_labels(cue, items.cues[cue], model.labels[cue])
    wanted = model.variants[0].given - (HIDDEN if blind else set())
    if lacking := [
        kind for kind, rows in known_in(items.cues, model.cues).items() if kind in wanted and not rows.any()
    ]:
        log.info(
            "%s gives no %s, so it gets the regression that was fitted without.",
            items.source,
            ", ".join(lacking),
        )


class FromSavedModel:
    keeps_names = False

    def __init__(
        self, store: Store, model: SavedModel, language_model: LanguageModel | None, blind: bool
    ) -> None:
        self.model, self.forms = model, model.forms
        self.reader = CueReader(store, blind or model.is_blind, language_model)
        _check_feature_set(store, model, self.reader.blind)

    def shares(self, items: Items) -> tuple[Floats, str]:
        model, blind = self.model, self.reader.blind
        _warn_of_unfamiliar(model, items, blind)
        has_text_after = ~items.keys["ends_text"].to_numpy(bool)
        shares = [
            model.predict(items.cues.iloc[rows], blind=blind, has_text_after=has_text_after[rows])
            for rows in in_batches(np.arange(len(items.keys)))
        ]
        answers = f"answers in {', '.join(learnt.source for learnt in model.learnt_from)}"
        if _has_learnt_from(model, items):
            answers += ", with these texts not held out"
            log.warning(
                "The model learnt from answers to texts of %s, which flatters a score. --learn-from holds them out.",
                items.source,
            )
        return np.vstack(shares), answers
