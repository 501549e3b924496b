"""Turns whatever the user passes as a predictor into scores."""

import logging
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from refvar.analysis.counts import category_counts, slot_counts
from refvar.analysis.scoring.answers import source_answers, unacceptable_by_unit, wording_match
from refvar.analysis.scoring.classifiers import Learning, is_unfitted, score_classifier
from refvar.analysis.scoring.prediction_layout import HEADINGS, SAW
from refvar.analysis.scoring.prediction_table import NOT_KNOWN, PredictionTable
from refvar.analysis.scoring.target import Scored, Target, rows_or_nan, score_samples
from refvar.errors import InputError, RefvarError
from refvar.featuresets.definition import stored_feature_set
from refvar.maths.divergence import Floats
from refvar.store.connection import Store
from refvar.store.sources import corpus_of, form_names, instead_of, is_strings, kind_of, source_names
from refvar.tabular.files import TableFile, open_table

log = logging.getLogger("refvar")


def _default_name(given: Any) -> str:
    if isinstance(given, pd.DataFrame):
        return "predictions"
    if isinstance(given, str | os.PathLike):
        return Path(str(given).removesuffix(".gz")).stem if Path(given).is_file() else str(given)
    return type(given).__name__


def named_predictors(store: Store, given: list[Any], encoding: str | None) -> dict[str, Any]:
    """Name to table, source name or classifier. A mapping names its own."""
    pairs = [
        pair for g in given for pair in (g.items() if isinstance(g, Mapping) else [(_default_name(g), g)])
    ]
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise RefvarError(
                f"{count} predictors are named {name}. Rename a file or, in Python, pass a dictionary."
            )
    headings, sources = (
        [*HEADINGS, *form_names(store), *stored_feature_set(store, store.feature_set).features],
        source_names(store),
    )

    def opened(predictor: Any) -> Any:
        if isinstance(predictor, pd.DataFrame):
            told = {SAW: predictor.attrs[SAW]} if SAW in predictor.attrs and SAW not in predictor else {}
            return open_table(predictor.assign(**told), headings, encoding=encoding)
        if not isinstance(predictor, str | os.PathLike):
            if isinstance(predictor, type):
                raise RefvarError(f"Pass a classifier and not its class: {predictor.__name__}().")
            if not hasattr(predictor, "predict") and not hasattr(predictor, "predict_proba"):
                raise RefvarError(
                    f"A {type(predictor).__name__} is no file, source, DataFrame or classifier."
                )
            return predictor
        is_source, is_file = predictor in sources, Path(predictor).is_file()
        if is_source and is_file:
            raise RefvarError(
                f"{predictor} is both a source and a file. Write ./{predictor}, or move the file."
            )
        if not (is_source or is_file):
            raise InputError(f"{predictor}: no such file or source. {instead_of(store, str(predictor))}")
        return predictor if is_source else open_table(Path(predictor), headings, encoding=encoding)

    return {str(name): opened(predictor) for name, predictor in pairs}


def needs_mentions(predictor: Any) -> bool:
    if isinstance(predictor, TableFile):
        return "mention" in predictor.columns or "slot" in predictor.columns
    return not isinstance(predictor, str)


def _from_answers(name: str, saw: str, n: Floats, source: str, target: Target) -> Scored:
    answers = source_answers(target, source)
    flagged = unacceptable_by_unit(target, answers)
    if is_strings(target.store, source):
        n = np.where(flagged[:, None] > 0, np.nan_to_num(n), n)
    scored = score_samples(name, saw, n, flagged, target)
    return replace(scored, wording_match=wording_match(target, answers))


def _from_source(name: str, source: str, target: Target) -> Scored:
    store = target.store
    if has_answers := target.is_experiment and kind_of(store, source) != "corpus":
        if len({corpus_of(store, source), target.corpus} - {None}) > 1:
            raise RefvarError(f"{source} and {target.source} are experiments on different corpora.")
        is_users = store.value("SELECT origin = 'user' FROM source_records WHERE source = ?", [source])
        counts, key, saw = slot_counts(store, source), "slot", NOT_KNOWN if is_users else "the gapped text"
    else:
        counts, key, saw = category_counts(store, source), "category", f"the features and {source}"
    rows = counts.rows_of(key, target.keys[key])
    if (rows < 0).all():
        raise RefvarError(f"{source} and {target.source} have no {key} in common.")
    saw, n = "the target itself" if source == target.source else saw, rows_or_nan(counts.n, rows)
    scored = _from_answers(name, saw, n, source, target) if has_answers else target.scored(name, saw, n)
    if np.isnan(scored.jsd).any():
        shared, total = target.weight[~np.isnan(scored.jsd)].sum(), target.weight.sum()
        log.warning("%s is scored on the %d of %d %s that it has.", source, shared, total, target.unit)
    return scored


def score_predictors(
    predictors: dict[str, Any], target: Target, partial: bool, learning: Learning
) -> list[Scored]:
    if learning != Learning() and not any(map(is_unfitted, predictors.values())):
        raise RefvarError("train_on and columns are for a classifier that has not been fitted yet.")
    scored, problems = [], []
    for name, predictor in predictors.items():
        if isinstance(predictor, str):
            scored.append(_from_source(name, predictor, target))
        elif not isinstance(predictor, TableFile):
            scored.append(score_classifier(name, predictor, target, learning))
        else:
            try:
                scored.append(PredictionTable(predictor, target).scored(name, partial))
            except InputError as error:
                problems += error.problems
    if problems:
        raise InputError(problems)
    return scored
