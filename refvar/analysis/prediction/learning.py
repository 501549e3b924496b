"""Predicts with models that learn from one experiment, each without the answers to the text that it predicts."""

import logging
from importlib import import_module
from pathlib import Path

import numpy as np

from refvar.analysis.prediction.cues import CueReader, Items, in_batches
from refvar.analysis.prediction.holdout import plan_rounds
from refvar.analysis.prediction.unfamiliar import warn_of_language
from refvar.errors import RefvarError, check_choice
from refvar.maths.divergence import Floats
from refvar.models.language.scores import LanguageModel
from refvar.models.predictors import MODELS
from refvar.models.predictors.model import Model
from refvar.progress import tracked
from refvar.store.connection import Store
from refvar.store.sources import kind_of

log = logging.getLogger("refvar")


def _check_llm(store: Store, using: str, learn_from: str, model: Model) -> None:
    if kind_of(store, using) != "llm":
        raise RefvarError(f"--using takes an LLM's answers, such as wsj_gpt4; {using} is not one.")
    if using == learn_from:
        raise RefvarError(f"{using} cannot be both what is learnt and a cue to it. Leave out --using.")
    if not model.uses_llm:
        raise RefvarError("This model has no use for an LLM's answers. Leave out --using.")


def _has_llm_answers(items: Items) -> np.ndarray:
    return items.cues.filter(regex="^llm_share ").notna().any(axis=1).to_numpy()


def _report_llm_coverage(using: str, to_predict: Items, training: Items) -> None:
    sides = {items.source: items for items in (to_predict, training)}
    without = [name for name, items in sides.items() if not _has_llm_answers(items).any()]
    if without:
        raise RefvarError(
            f"{using} has answers for no slot of {' or '.join(without)}. They are matched by slot id, and are "
            "needed both where the model learns and where it predicts. Leave out --using, or load such answers."
        )
    for name, items in sides.items():
        lacking = int((~_has_llm_answers(items)).sum())
        log.log(
            logging.WARNING if lacking else logging.INFO,
            "%s lacks answers for %d of the %d %ss of %s%s.",
            *(using, lacking, len(items.keys), items.unit, name),
            ", which are predicted without it" if lacking and items is to_predict else "",
        )


def _usable_cues(to_predict: Items, training: Items, model: Model, blind: bool) -> list[str]:
    """A cue that one side lacks altogether is not learnt, so that the others take over its weight."""
    allowed = model.choose_cues(list(training.cues.columns), blind)
    usable = [
        name
        for name in allowed
        if all(name in items.cues and items.cues[name].notna().any() for items in (to_predict, training))
    ]
    if model.needs:
        unknown = int(to_predict.cues[allowed[0]].isna().sum())
        if unknown == len(to_predict.cues):
            lack = f"no text in which to see {model.needs}" if blind else f"no {model.needs}"
            raise RefvarError(f"{to_predict.source} has {lack}, which this model needs. Try naive_bayes.")
        if unknown:
            log.warning("%d rows have no known %s, and get the pooled answers.", unknown, model.needs)
        return allowed
    if not usable:
        raise RefvarError(f"{to_predict.source} and {training.source} have no known feature in common.")
    if len(usable) < len(allowed):
        log.info("%d of the model's %d cues are known in both sources.", len(usable), len(allowed))
    return usable


class HeldOutModels:
    def __init__(
        self,
        store: Store,
        learn_from: str,
        model: str,
        using: str | None,
        blind: bool,
        language_model: str | Path | None,
        seed: int,
    ) -> None:
        check_choice("model", model, MODELS)
        self.model: Model = import_module(MODELS[model]).MODEL
        if using is not None:
            _check_llm(store, using, learn_from, self.model)
        if language_model and not self.model.uses_llm:
            raise RefvarError("This model has no use for a language model. Leave out --language-model.")
        self.reader = CueReader(
            store, blind, LanguageModel(language_model) if language_model else None, using
        )
        self.training = self.reader.training([learn_from], seed)
        self.learnt = self.reader.items(learn_from)
        self.forms, self.keeps_names = self.training.forms, self.model.is_baseline

    def shares(self, items: Items) -> tuple[Floats, str]:
        learnt, using, whole = self.learnt, self.reader.using, self.training
        warn_of_language(items.source, items.is_english, learnt.is_english)
        if using is not None:
            _report_llm_coverage(using, items, learnt)
        cues = _usable_cues(items, learnt, self.model, self.reader.blind)
        without_llm, answered = (
            [name for name in cues if not name.startswith("llm_")],
            _has_llm_answers(items),
        )
        shares = np.full((len(items.keys), len(self.forms)), np.nan)
        rounds = plan_rounds(items, learnt, whole.texts, whole.seed)
        for held in tracked(rounds, "Predicting"):
            if not len(held.training):
                raise RefvarError(
                    f"Nothing is left of {learnt.source} once the answers for the predicted text are held out. "
                    "Learn from an experiment with more documents."
                )
            has_llm = answered[held.to_predict]
            for rows, names in ((held.to_predict[has_llm], cues), (held.to_predict[~has_llm], without_llm)):
                if len(rows):
                    fitted = self.model.fit(whole.part(held.training, names))
                    for batch in in_batches(rows):
                        shares[batch] = fitted(items.cues[names].iloc[batch])
        holds_out = any(len(held.training) < len(whole.counts) for held in rounds)
        return shares, f"answers in {learnt.source}" + (", with each text held out" if holds_out else "")
