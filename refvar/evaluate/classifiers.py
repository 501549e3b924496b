"""Scores a classifier with scikit-learn's methods, fitted or not. XGBoost and CatBoost each differ a little."""

import logging
import warnings
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from refvar.compare.common_ground import SharedFeatures
from refvar.db.forms import folded
from refvar.errors import RefvarError, check_choice
from refvar.evaluate.prediction_table import form_labels
from refvar.evaluate.target import Scored, Target
from refvar.maths.clusters import pooled
from refvar.maths.divergence import Floats

log = logging.getLogger("refvar")

FOLDS = 10
QUIET_CATBOOST = {"allow_writing_files": False, "logging_level": "Silent"}
CATBOOST_LOGGING = {"verbose", "silent", "logging_level"}


@dataclass(frozen=True)
class Learning:
    """The source that an unfitted classifier learns from, and the columns for one that does not name its own."""

    source: str | None = None
    columns: Sequence[str] = ()


def _parts(classifier: Any) -> list[Any]:
    """The classifier, and whatever it is made of."""
    inner = classifier.get_params(deep=True).values() if hasattr(classifier, "get_params") else ()
    return [classifier, *inner]


def _fitted_parts(classifier: Any) -> list[Any]:
    """A ColumnTransformer fits copies of its parts."""
    copies = (one for part in _parts(classifier) for one in getattr(part, "named_transformers_", {}).values())
    return [*_parts(classifier), *(part for one in copies for part in _parts(one))]


def _from_library(classifier: Any, library: str) -> list[Any]:
    return [part for part in _parts(classifier) if type(part).__module__.startswith(library)]


def is_unfitted(classifier: Any) -> bool:
    classes = getattr(classifier, "classes_", None)
    return hasattr(classifier, "fit") and (classes is None or len(classes) == 0)


def _form_columns(classes: Sequence[Any], target: Target, name: str) -> np.ndarray:
    forms, known = target.forms, form_labels(target)
    column = pd.Index(forms).get_indexer(pd.Index([known.get(folded(str(label))) for label in classes]))
    if (column >= 0).all():
        return column
    if np.asarray(classes).dtype.kind in "iu" and list(classes) == list(range(len(forms))):
        log.warning(
            "%s has numbers for classes. They are taken as LabelEncoder numbers them: %s.",
            name,
            ", ".join(f"{number} {form}" for number, form in enumerate(forms)),
        )
        return np.arange(len(forms))
    raise RefvarError(
        f"The classifier's classes must be forms ({', '.join(forms)}), or a number from 0 for each in that order, "
        f"not {list(classes)}."
    )


def _probabilities(classifier: Any, inputs: Any) -> tuple[Sequence[Any], Floats]:
    if hasattr(classifier, "predict_proba"):
        classes, p = classifier.classes_, np.asarray(classifier.predict_proba(inputs), dtype=float)
    else:
        classes, index = np.unique(np.ravel(classifier.predict(inputs)), return_inverse=True)
        p = np.eye(len(classes))[index]
    if p.shape != (len(inputs), len(classes)) or not (
        (p >= 0).all() and np.allclose(p.sum(axis=1), 1, atol=1e-3)
    ):
        raise RefvarError("The classifier did not give one distribution for each row.")
    return classes, p


def _selected_columns(classifier: Any, offered: list[str], inputs: pd.DataFrame) -> list[str]:
    """What its ColumnTransformers name or match by pattern. Unless that is all they take, also what is `offered`."""
    from sklearn.compose import ColumnTransformer

    selectors = [part for part in _parts(classifier) if isinstance(part, ColumnTransformer)]
    picked: list[Any] = []
    for _, transformer, pick in (step for selector in selectors for step in selector.transformers):
        if transformer != "drop":
            pick = pick(inputs) if getattr(pick, "pattern", None) else pick
            picked += list(pick) if isinstance(pick, list | tuple | pd.Index) else [pick]
    named = [column for column in picked if isinstance(column, str) and column in inputs]
    only_named = named and len(named) == len(picked) and all(one.remainder == "drop" for one in selectors)
    return list(dict.fromkeys(named if only_named else [*offered, *named]))


def _encoder_for(classifier: Any, inputs: pd.DataFrame) -> Callable[[pd.DataFrame], Any]:
    """Text is one-hot encoded, unless the classifier has its own way."""
    from sklearn.compose import ColumnTransformer
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import OneHotEncoder

    if any(isinstance(part, Pipeline) for part in _parts(classifier)) or any(
        part.get_params().get("cat_features") for part in _from_library(classifier, "catboost")
    ):
        return lambda rows: rows
    texts = [name for name in inputs if not pd.api.types.is_numeric_dtype(inputs[name])]
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return ColumnTransformer([("texts", one_hot, texts)], remainder="passthrough").fit(inputs).transform


def _trained_shares(
    classifier: Any, training: pd.DataFrame, counts: np.ndarray, to_predict: pd.DataFrame, forms: list[str]
) -> Floats:
    unit, form = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), counts.shape[1])
    # scikit-learn's clone refuses a CatBoost with cat_features.
    fresh, encoded = deepcopy(classifier), _encoder_for(classifier, training.iloc[np.unique(unit)])
    for catboost in _from_library(fresh, "catboost"):
        if not CATBOOST_LOGGING.intersection(catboost.get_params()):
            catboost.set_params(**QUIET_CATBOOST)
    present, numbered = np.unique(form, return_inverse=True)
    # XGBoost takes only numbers for classes. The others get names, which their class_weight may use.
    labels = np.arange(len(present)) if _from_library(fresh, "xgboost") else np.array(forms)[present]
    fresh.fit(encoded(training.iloc[unit]), labels[numbered])
    classes, p = _probabilities(fresh, encoded(to_predict))
    return pooled(p.T, present[pd.Index(labels).get_indexer(pd.Index(classes))], len(forms)).T


def _inputs(target: Target, columns: list[str]) -> pd.DataFrame:
    for column in columns:
        check_choice(f"column of {target.source}", column, target.inputs.columns)
    # scikit-learn does not know pandas' missing integer.
    nullable = [
        name for name in columns if isinstance(target.inputs[name].dtype, pd.Int32Dtype | pd.Int64Dtype)
    ]
    return target.inputs[columns].astype(dict.fromkeys(nullable, float))


def _check_are_known(target: Target, columns: list[str]) -> None:
    if empty := [name for name, values in _inputs(target, columns).items() if values.isna().all()]:
        raise RefvarError(
            f"{target.source} has no value of {', '.join(empty)}, so nothing can be learnt from it."
        )


def _learnt(classifier: Any, target: Target, learning: Learning) -> tuple[str, Floats]:
    shared = SharedFeatures(target.store, learning.source or target.source, target.source).features.features
    columns = _selected_columns(classifier, list(learning.columns or shared), target.inputs)
    if unused := [column for column in learning.columns if column not in columns]:
        raise RefvarError(
            f"The pipeline picks its own columns, and not {', '.join(unused)}. Leave out columns=."
        )
    _check_are_known(target, columns)
    saw, inputs = (
        "the features" if set(columns) == set(target.features) else ", ".join(columns),
        _inputs(target, columns),
    )
    if learning.source not in (None, target.source):
        teacher = Target(
            target.store, str(learning.source), by_mention=not set(columns) <= set(target.features)
        )
        _check_are_known(teacher, columns)
        p = _trained_shares(classifier, _inputs(teacher, columns), teacher.observed.n, inputs, target.forms)
        return f"{saw}; forms in {learning.source}", p
    if target.resampled == "categories" or not target.document.any():
        raise RefvarError(
            f"{target.source} has no documents to hold out. Fit the classifier first, or name a source in train_on."
        )
    n, fold = target.observed.n, target.document % FOLDS
    p = np.empty(n.shape)
    for held_out in (fold == number for number in np.unique(fold)):
        p[held_out] = _trained_shares(
            classifier, inputs[~held_out], n[~held_out], inputs[held_out], target.forms
        )
    return f"{saw}; forms in other {target.resampled}", p


def _warn_of_unknown_values(
    name: str, classifier: Any, frame: pd.DataFrame, read: list[str], target: Target
) -> None:
    """Values that were spelt differently in training would all become zeros, and the score would mean nothing."""
    known: dict[str, set[str]] = {}
    for dummy, column in zip(frame, read, strict=True):
        if dummy != column:
            known.setdefault(column, set()).add(dummy[len(column) + 1 :])
    for encoder in (part for part in _fitted_parts(classifier) if hasattr(part, "categories_")):
        for column, values in zip(
            getattr(encoder, "feature_names_in_", ()), encoder.categories_, strict=False
        ):
            known[column] = set(map(str, values))
    for column in sorted(known.keys() & set(target.inputs)):
        values = set(target.inputs[column].dropna().astype(str))
        if (
            not pd.api.types.is_numeric_dtype(target.inputs[column])
            and len(values) > 1
            and not values & known[column]
        ):
            log.warning(
                "%s knows %s as %r and the like, but %s has none of those, so the column tells it nothing. It has %r.",
                *(name, column, min(known[column]), target.source, min(values)),
            )


def _fitted_names(name: str, classifier: Any, target: Target, columns: Sequence[str]) -> Sequence[str]:
    names = getattr(classifier, "feature_names_in_", getattr(classifier, "feature_names_", None))
    if names is not None and not all(str(one).isdigit() for one in names):
        return list(names)
    if not columns and any(hasattr(part, "n_features_in_") for part in _parts(classifier)):
        raise RefvarError(
            f"{name} was fitted on an array, so its columns have no names and their order is not known. Fit it on a "
            "DataFrame, or pass them in order in columns=. If it needs them encoded, put its encoder and itself in "
            "one Pipeline."
        )
    return columns or target.features


def _inputs_as_fitted(
    name: str, classifier: Any, target: Target, names: Sequence[str]
) -> tuple[list[str], pd.DataFrame]:
    """The target's columns that it reads, and its inputs, which may be pandas' dummies of those."""
    inputs, read = {}, []
    for wanted in map(str, names):
        stems = [column for column in target.inputs if wanted == column or wanted.startswith(f"{column}_")]
        if not stems:
            raise RefvarError(
                f"{name} was fitted on columns that {target.source} lacks, such as {wanted!r}. "
                "Put its encoder and itself in one Pipeline."
            )
        read.append(max(stems, key=len))
        values = _inputs(target, read[-1:])[read[-1]]
        inputs[wanted] = values if wanted == read[-1] else values.astype(str) == wanted[len(read[-1]) + 1 :]
        if wanted != read[-1] and pd.api.types.is_numeric_dtype(values):
            raise RefvarError(f"{name} was fitted on {wanted!r}, which is no column of {target.source}.")
    frame = pd.DataFrame(inputs)
    _warn_of_unknown_values(name, classifier, frame, read, target)
    if type(classifier).__module__.startswith("xgboost"):
        frame = frame.astype(
            {column: "category" for column in frame if pd.api.types.is_string_dtype(frame[column])}
        )
    return _selected_columns(classifier, read, frame), frame


def score_classifier(name: str, classifier: Any, target: Target, learning: Learning) -> Scored:
    try:
        if is_unfitted(classifier):
            saw, p = _learnt(classifier, target, learning)
        else:
            names = _fitted_names(name, classifier, target, learning.columns)
            columns, inputs = _inputs_as_fitted(name, classifier, target, names)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "X has feature names")
                classes, by_class = _probabilities(classifier, inputs)
            p = pooled(by_class.T, _form_columns(classes, target, name), len(target.forms)).T
            saw = f"{', '.join(columns)}; what it was trained on is not known"
    except RefvarError:
        raise
    except Exception as error:
        raise RefvarError(
            f"The classifier {name} failed on the columns of {target.source}. If it needs them encoded, put its "
            f"encoder and itself in one Pipeline. It said: {error}"
        ) from error
    return target.scored(name, saw, p, None if hasattr(classifier, "predict_proba") else np.ones(len(p)))
