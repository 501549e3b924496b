"""`refvar predict`: reads a source's cues, applies a model, and gives the table."""

import logging
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from refvar.db.connection import Store
from refvar.db.sources import form_mapping, form_names
from refvar.errors import RefvarError
from refvar.maths.clusters import pooled
from refvar.maths.divergence import SMOOTHING, Floats, normalised
from refvar.predict.cues import CueReader, Items, feature_definitions, in_batches
from refvar.predict.language.scores import LanguageModel
from refvar.predict.learning import HeldOutModels
from refvar.predict.models.saved import HIDDEN, SavedModel, known_in
from refvar.predict.unfamiliar import STATED_CUES, warn_of_labels, warn_of_language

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


def name_form(mapping: Mapping[str, str]) -> str | None:
    """The form that is names and nothing else, whatever a feature set calls it."""
    form = mapping.get("name")
    return form if list(mapping.values()).count(form or "") == 1 else None


def without_name(shares: Floats, forms: list[str], mapping: Mapping[str, str]) -> Floats:
    """Where others would get their name, a referent that has none is described."""
    shares = shares.copy()
    if name := name_form(mapping):
        if "description" in mapping:
            shares[:, forms.index(mapping["description"])] += shares[:, forms.index(name)]
        shares[:, forms.index(name)] = 0
    return normalised(shares)


def _describe_the_unnamed(
    items: Items, shares: Floats, forms: list[str], mapping: Mapping[str, str]
) -> list[str]:
    """Changes the `shares` of referents that a corpus never names. Returns what that adds to `saw`."""
    is_nameless = items.keys["is_nameless"].to_numpy(bool)
    if not (name_form(mapping) and is_nameless.any()):
        return []
    # As everywhere in refvar, a form that cannot occur keeps a trace, so that KL stays finite.
    shares[is_nameless] = normalised(np.maximum(without_name(shares[is_nameless], forms, mapping), SMOOTHING))
    log.warning(
        "%d rows are about a referent that %s never names, so they do not get name. If readers would know a name "
        "for them, add --name-any.",
        *(is_nameless.sum(), items.source),
    )
    return ["which referents have a name"]


def _by_category(items: Items, shares: Floats) -> tuple[pd.DataFrame, Floats]:
    """A category's tallies differ in their original form, so it gets their mean by mention."""
    categories = items.categories.astype("str")
    keys = categories.drop_duplicates().sort_values("category", ignore_index=True)
    rows = pd.Index(keys["category"]).get_indexer(pd.Index(categories["category"]))
    mentions = items.keys["mention_count"].to_numpy(float)
    return keys, normalised(pooled(shares * mentions[:, None], rows, len(keys)))


# The matrices are small, so more threads only get in each other's way.
@threadpool_limits.wrap(limits=1, user_api="blas")
def predict(source: str, model: HeldOutModels | FromSavedModel, name_any: bool) -> pd.DataFrame:
    """One row a slot, kept mention or tallied category of `source`, then a column a form."""
    reader, forms = model.reader, model.forms
    items = reader.items(source)
    shares, learnt_from = model.shares(items)
    saw = ["what a participant saw" if reader.blind else "the text with the author's own wording"]
    if not (name_any or model.keeps_names):
        saw += _describe_the_unnamed(items, shares, forms, form_mapping(reader.store))
    saw += [f"{reader.using}'s answers"] if reader.using else []
    saw += [f"{reader.language_model.files.name}'s probabilities"] if reader.language_model else []
    if items.unit == "category":
        keys, shares = _by_category(items, shares)
    else:
        keys = items.keys[["id"]].rename(columns={"id": items.unit})
    if clashes := set(keys.columns) & set(forms):
        raise RefvarError(f"The feature {min(clashes)} is named like a form. Give it another name.")
    table = pd.concat([keys, pd.DataFrame(shares, columns=forms)], axis=1)
    table.attrs["saw"] = "; ".join([*saw, learnt_from])
    return table
