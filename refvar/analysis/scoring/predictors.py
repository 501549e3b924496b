"""Turns whatever the user passes as a predictor into scores."""

import logging
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from refvar.analysis.counts import category_counts, pooled, slot_counts
from refvar.analysis.scoring.prediction_layout import HEADINGS
from refvar.analysis.scoring.prediction_table import PredictionTable, form_labels
from refvar.analysis.scoring.target import Scored, Target, rows_or_nan
from refvar.errors import InputError, RefvarError
from refvar.featuresets.definition import stored_feature_set
from refvar.maths.divergence import Floats
from refvar.store.connection import Store
from refvar.store.labels import folded
from refvar.store.sources import corpus_of, form_names, kind_of, source_names
from refvar.tabular.files import TableFile, open_table

log = logging.getLogger("refvar")

FOLDS = 10


def _default_name(given: Any) -> str:
    if isinstance(given, pd.DataFrame):
        return "predictions"
    if isinstance(given, str | os.PathLike):
        return Path(str(given).removesuffix(".gz")).stem if Path(given).is_file() else str(given)
    return type(given).__name__


def named_predictors(store: Store, given: list[Any]) -> dict[str, Any]:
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
            return open_table(predictor, headings)
        if not isinstance(predictor, str | os.PathLike):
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
            raise InputError(f"{predictor}: no such file or source. Sources: {', '.join(sources)}.")
        return predictor if is_source else open_table(Path(predictor), headings)

    return {str(name): opened(predictor) for name, predictor in pairs}


def needs_mentions(predictor: Any) -> bool:
    if isinstance(predictor, TableFile):
        return "mention" in predictor.columns or "slot" in predictor.columns
    return not isinstance(predictor, str)


def _from_source(name: str, source: str, target: Target) -> Scored:
    store = target.store
    if target.is_experiment and kind_of(store, source) != "corpus":
        if len({corpus_of(store, source), target.corpus} - {None}) > 1:
            raise RefvarError(f"{source} and {target.source} are experiments on different corpora.")
        counts, key, saw = slot_counts(store, source), "slot", "the gapped text"
    else:
        counts, key, saw = category_counts(store, source), "category", f"the features and {source}"
    rows = counts.rows_of(key, target.keys[key])
    if (rows < 0).all():
        raise RefvarError(f"{source} and {target.source} have no {key} in common.")
    if (rows < 0).any():
        shared, total = target.weight[rows >= 0].sum(), target.weight.sum()
        log.warning("%s is scored on the %d of %d %s that it has.", source, shared, total, target.unit)
    return target.scored(
        name, "the target itself" if source == target.source else saw, rows_or_nan(counts.n, rows)
    )


def _classified(classifier: Any, inputs: pd.DataFrame, target: Target) -> Floats:
    if hasattr(classifier, "predict_proba"):
        classes, p = classifier.classes_, np.asarray(classifier.predict_proba(inputs), dtype=float)
    else:
        classes, index = np.unique(np.ravel(classifier.predict(inputs)), return_inverse=True)
        p = np.eye(len(classes))[index]
    known = form_labels(target)
    column = pd.Index(target.forms).get_indexer(
        pd.Index([known.get(folded(str(label))) for label in classes])
    )
    if (column < 0).any():
        raise RefvarError(
            f"The classifier's classes must be forms ({', '.join(target.forms)}), not {list(classes)}."
        )
    if p.shape != (len(inputs), len(classes)) or not (
        (p >= 0).all() and np.allclose(p.sum(axis=1), 1, atol=1e-3)
    ):
        raise RefvarError("The classifier did not give one distribution for each row.")
    return pooled(p.T, column, len(target.forms)).T


def _cross_validated(classifier: Any, target: Target) -> Floats:
    from sklearn.base import clone
    from sklearn.pipeline import Pipeline, make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    if target.resampled == "categories" or not target.document.any():
        raise RefvarError(f"{target.source} has no documents to hold out. Fit the classifier first.")
    if not isinstance(classifier, Pipeline):
        classifier = make_pipeline(OneHotEncoder(handle_unknown="ignore", sparse_output=False), classifier)
    n, inputs = target.observed.n, target.keys[target.features]
    unit, form = np.divmod(np.repeat(np.arange(n.size), n.ravel()), n.shape[1])
    fold, p = target.document % FOLDS, np.empty(n.shape)
    for held_out in np.unique(fold):
        training = fold[unit] != held_out
        fitted = clone(classifier).fit(inputs.iloc[unit[training]], np.array(target.forms)[form[training]])
        p[fold == held_out] = _classified(fitted, inputs[fold == held_out], target)
    return p


def _from_classifier(name: str, classifier: Any, target: Target) -> Scored:
    if hasattr(classifier, "fit") and not hasattr(classifier, "classes_"):
        return target.scored(
            name, f"the features; forms in other {target.resampled}", _cross_validated(classifier, target)
        )
    columns = list(getattr(classifier, "feature_names_in_", target.features))
    if missing := [column for column in columns if column not in target.inputs]:
        raise RefvarError(
            f"{name} was fitted on columns that {target.source} lacks: {missing[:5]}. "
            "Put its encoder and itself in one Pipeline."
        )
    return target.scored(
        name,
        f"{', '.join(columns)}; trained elsewhere",
        _classified(classifier, target.inputs[columns], target),
    )


def score_predictors(predictors: dict[str, Any], target: Target, partial: bool) -> list[Scored]:
    scored, problems = [], []
    for name, predictor in predictors.items():
        if isinstance(predictor, str):
            scored.append(_from_source(name, predictor, target))
        elif not isinstance(predictor, TableFile):
            scored.append(_from_classifier(name, predictor, target))
        else:
            try:
                scored.append(
                    target.scored(name, "not known", PredictionTable(predictor, target).predictions(partial))
                )
            except InputError as error:
                problems += error.problems
    if problems:
        raise InputError(problems)
    return scored
