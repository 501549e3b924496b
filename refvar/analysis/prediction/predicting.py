"""Predicts the forms that people would produce in any source, from the answers of one experiment."""

import logging

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from refvar.analysis.counts import pooled, slot_counts
from refvar.analysis.prediction.cues import Items, allowed_cues, read_items
from refvar.analysis.prediction.holdout import plan_rounds, text_numbers
from refvar.errors import RefvarError, check_at_least, check_choice
from refvar.maths.divergence import Floats, Integers, normalised
from refvar.models.predict_baselines import naive_bayes, paragraph_status
from refvar.models.regression import plain_regression, tuned_regression
from refvar.progress import tracked
from refvar.store.connection import Store
from refvar.store.sources import kind_of

log = logging.getLogger("refvar")

BASELINES = ("paragraph_status", "naive_bayes")
MODELS = ("best", "logistic", *BASELINES)


def _check_llm(store: Store, using: str, learn_from: str, model: str) -> None:
    if kind_of(store, using) != "llm":
        raise RefvarError(f"--using takes an LLM's answers, such as wsj_gpt4; {using} is not one.")
    if using == learn_from:
        raise RefvarError(f"{using} cannot be both what is learnt and a cue to it. Leave out --using.")
    if model in BASELINES:
        raise RefvarError(f"The {model} baseline has no use for an LLM's answers. Leave out --using.")


def _has_llm_answers(items: Items) -> np.ndarray:
    return items.cues.filter(regex="^llm_share ").notna().any(axis=1).to_numpy()


def _report_llm_coverage(using: str, wanted: Items, training: Items) -> None:
    sides = {items.source: items for items in (wanted, training)}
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
            ", which are predicted without it" if lacking and items is wanted else "",
        )


def _usable_cues(wanted: Items, training: Items, model: str, blind: bool) -> list[str]:
    """A cue that one side lacks altogether is not learnt, so that the others take over its weight."""
    allowed = allowed_cues(list(training.cues.columns), model, blind)
    usable = [
        name
        for name in allowed
        if all(name in items.cues and items.cues[name].notna().any() for items in (wanted, training))
    ]
    if model == "paragraph_status":
        unknown = int(wanted.cues[allowed[0]].isna().sum())
        if unknown == len(wanted.cues):
            cause = "no text in which to see paragraphs" if blind else "no paragraphs"
            raise RefvarError(f"{wanted.source} has {cause}, which paragraph_status needs. Try naive_bayes.")
        if unknown:
            log.warning("%d rows have no known paragraph status, and get the pooled answers.", unknown)
        return allowed
    if not usable:
        raise RefvarError(f"{wanted.source} and {training.source} have no known feature in common.")
    if len(usable) < len(allowed):
        log.info("%d of the model's %d cues are known in both sources.", len(usable), len(allowed))
    return usable


def _fit_predict(
    model: str,
    training: pd.DataFrame,
    counts: Integers,
    texts: Integers,
    wanted: pd.DataFrame,
    forms: list[str],
    seed: int,
) -> Floats:
    if model == "paragraph_status":
        return paragraph_status(wanted.iloc[:, 0], forms, counts)
    if model == "naive_bayes":
        return naive_bayes(training, counts, wanted)
    if model == "logistic":
        return plain_regression(training, counts, wanted)
    return tuned_regression(training, counts, texts, wanted, seed)


def _as_table(wanted: Items, shares: Floats, forms: list[str]) -> pd.DataFrame:
    if wanted.unit != "category":
        keys = wanted.keys[["id"]].rename(columns={"id": wanted.unit})
    else:
        # A category's tallies differ in their original form, so it gets their mean by mention.
        keys = wanted.categories.drop_duplicates().sort_values("category", ignore_index=True)
        rows = pd.Index(keys["category"]).get_indexer(pd.Index(wanted.categories["category"]))
        mentions = wanted.keys["mention_count"].to_numpy(float)
        shares = normalised(pooled(shares * mentions[:, None], rows, len(keys)))
    if clashes := set(keys.columns) & set(forms):
        raise RefvarError(f"The feature {min(clashes)} is named like a form. Give it another name.")
    return pd.concat([keys, pd.DataFrame(shares, columns=forms)], axis=1)


# The matrices are small, so more threads only get in each other's way.
@threadpool_limits.wrap(limits=1)
def predict(
    store: Store,
    source: str,
    learn_from: str,
    *,
    using: str | None = None,
    blind: bool = False,
    model: str = "best",
    seed: int = 0,
) -> pd.DataFrame:
    """One row a slot, kept mention or tallied category of `source`, then a column a form.

    A text that `learn_from` has answers for is predicted by a model that saw none of them.
    """
    check_choice("model", model, MODELS)
    check_at_least("The seed", seed, 0)
    kind_of(store, source)
    answers = slot_counts(store, learn_from)
    if using is not None:
        _check_llm(store, using, learn_from, model)
    training = read_items(store, learn_from, using)
    wanted = training if source == learn_from else read_items(store, source, using)
    if using is not None:
        _report_llm_coverage(using, wanted, training)
    counts = answers.n[answers.rows_of("slot", training.keys["id"])]
    cues, texts = _usable_cues(wanted, training, model, blind), text_numbers(training)
    without_llm = [name for name in cues if not name.startswith("llm_")]
    answered = _has_llm_answers(wanted)

    shares = np.full((len(wanted.keys), len(answers.forms)), np.nan)
    for held in tracked(plan_rounds(wanted, training, texts, seed), "Predicting"):
        seen = held.training
        if not len(seen):
            raise RefvarError(
                f"Nothing is left of {learn_from} once the answers for the predicted text are held out. "
                "Learn from an experiment with more documents."
            )
        has_llm = answered[held.wanted]
        for rows, names in ((held.wanted[has_llm], cues), (held.wanted[~has_llm], without_llm)):
            if len(rows):
                known, unknown = training.cues.iloc[seen][names], wanted.cues.iloc[rows][names]
                shares[rows] = _fit_predict(
                    model, known, counts[seen], texts[seen], unknown, answers.forms, seed
                )
    return _as_table(wanted, shares, answers.forms)
