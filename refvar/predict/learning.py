"""Predicts with models that learn from one experiment, each without the answers to the text that it predicts."""

import logging
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

from refvar.db.connection import Store
from refvar.db.notices import check_is_labelled
from refvar.db.sources import kind_of
from refvar.errors import RefvarError, check_choice
from refvar.maths.divergence import Floats, Integers
from refvar.predict.cues import CueReader, Items, in_batches, text_marks, text_numbers
from refvar.predict.language.scores import LanguageModel
from refvar.predict.models import MODELS
from refvar.predict.models.model import Model
from refvar.predict.models.regression import folds_of
from refvar.predict.unfamiliar import warn_of_language
from refvar.progress import tracked

log = logging.getLogger("refvar")

# Beyond this many texts, several are held out at once, so that time grows with the data and not its square.
MAX_SINGLY_HELD_OUT = 60
FOLDS = 10


@dataclass(frozen=True)
class Round:
    """One model: the rows that it predicts, and the training slots that it may see."""

    to_predict: Integers
    training: Integers


def _shared(to_predict: Items, training: Items) -> pd.DataFrame:
    """(row, row_training) pairs that come from the same text, or could."""
    unrelated = None not in (to_predict.corpus, training.corpus) and to_predict.corpus != training.corpus
    # Two corpora may well number their mentions alike; a copy of one is known by its documents.
    with_ids = to_predict.unit != "category" and not (unrelated and to_predict.keys["document"].notna().all())
    ours, theirs = text_marks(to_predict.keys, with_ids), text_marks(training.keys, with_ids)
    if to_predict.unit == "category" and not unrelated:
        placeless = to_predict.categories["category"][to_predict.keys["document"].isna()]
        ours, theirs = (
            pd.concat(
                [marks, pd.DataFrame({"row": names.index, "mark": "category " + names.astype("string")})]
            )
            for marks, names in ((ours, placeless), (theirs, training.categories["category"]))
        )
    return ours.merge(theirs, on="mark", suffixes=("", "_training"))


def _what_is_held_out(to_predict: Items, training: Items) -> str:
    if to_predict.unit == "category" and to_predict.keys["document"].isna().any():
        return f"{to_predict.source} is a tally without documents, so each category is predicted without its own slots"
    if training.keys[["document", "corpus_document"]].isna().all(axis=1).any():
        return (
            f"{training.source} has slots without a document, so single slots are held out; "
            "their neighbours in the text are not, which flatters a score"
        )
    return f"Each text that {training.source} has answers for is predicted without them"


def plan_rounds(to_predict: Items, training: Items, texts: Integers, seed: int) -> list[Round]:
    """`texts` numbers the training slots' texts."""
    many = len(np.unique(texts)) > MAX_SINGLY_HELD_OUT
    bundles = folds_of(texts, FOLDS, seed) if many else texts
    to_predict_texts = text_numbers(to_predict.keys)
    if to_predict.unit == "category" and to_predict.keys["document"].isna().any():
        # Whole texts would leave a common category nothing to learn from.
        bundles = pd.factorize(training.categories["category"], sort=True)[0]
    shared = _shared(to_predict, training)
    barred: dict[Hashable, set[int]] = defaultdict(set)
    for text, bundle in zip(to_predict_texts[shared["row"]], bundles[shared["row_training"]], strict=True):
        barred[text].add(int(bundle))
    rows: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for row, text in enumerate(to_predict_texts):
        rows[tuple(sorted(barred.get(text, ())))].append(row)
    if barred:
        log.info("%s (%d models).", _what_is_held_out(to_predict, training), len(rows))
    else:
        log.info("%s shares no text with %s, so nothing is held out.", to_predict.source, training.source)
    return [Round(np.array(own), np.flatnonzero(~np.isin(bundles, held))) for held, own in rows.items()]


def _check_llm(store: Store, using: str, learn_from: str, model: Model) -> None:
    if kind_of(store, using) != "llm":
        raise RefvarError(f"--using takes an LLM's answers, such as wsj_gpt4; {using} is not one.")
    check_is_labelled(store, using)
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
