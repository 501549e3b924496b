"""Turns whatever the user passes as a predictor into scores."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from refvar.compare.counts import slot_counts
from refvar.db.connection import Store
from refvar.db.sources import corpus_of, form_names, instead_of, kind_of, source_names
from refvar.errors import InputError, RefvarError
from refvar.evaluate.answers import (
    source_answers,
    unacceptable_by_unit,
    unverified_share,
    wording_match,
)
from refvar.evaluate.baselines import by_category
from refvar.evaluate.classifiers import Learning, is_unfitted, score_classifier
from refvar.evaluate.functions import predictions_of
from refvar.evaluate.prediction_table import HEADINGS, NOT_KNOWN, SAW, PredictionTable
from refvar.evaluate.target import Scored, Target, missing_keys_problem, rows_or_nan, score_samples
from refvar.features.definition import stored_feature_set
from refvar.files.tables import LAZY_FRAMES, TableFile, in_memory, open_table


def _with_name(given: Any) -> tuple[str, Any]:
    if isinstance(given, str) and "=" in given and not os.path.isfile(given):
        name, _, predictor = given.partition("=")
        if not (name.strip() and predictor):
            raise RefvarError(f"Write NAME=FILE, unlike {given!r}.")
        return name.strip(), predictor
    if isinstance(given, str | os.PathLike):
        is_file = os.path.isfile(os.path.expanduser(given))
        return Path(str(given).removesuffix(".gz")).stem if is_file else str(given), given
    is_table = isinstance(given, pd.DataFrame) or hasattr(given, "__arrow_c_stream__")
    return "predictions" if is_table else getattr(given, "__name__", type(given).__name__).strip("<>"), given


def named(given: Iterable[Any]) -> list[tuple[str, Any]]:
    """Each predictor with its name, and a table's rows read. A mapping names its own."""
    flat = [one for group in given for one in (group if isinstance(group, list | tuple) else [group])]
    pairs = [
        pair for one in flat for pair in (one.items() if isinstance(one, Mapping) else [_with_name(one)])
    ]
    for name, count in Counter(str(name) for name, _ in pairs).items():
        if count > 1:
            raise RefvarError(
                f"{count} predictors are named {name}. Write NAME=FILE or, in Python, pass a dictionary."
            )
    return [(str(name), one if (table := in_memory(one)) is None else table) for name, one in pairs]


def _is_function(predictor: Any) -> bool:
    return callable(predictor) and not _is_classifier(predictor)


def _is_classifier(predictor: Any) -> bool:
    return hasattr(predictor, "predict") or hasattr(predictor, "predict_proba")


def opened_predictors(store: Store, pairs: list[tuple[str, Any]], encoding: str | None) -> dict[str, Any]:
    """Name to table, source name, classifier or function."""
    headings, sources = (
        [*HEADINGS, *form_names(store), *stored_feature_set(store, store.feature_set).features],
        source_names(store),
    )

    def opened(predictor: Any) -> Any:
        if isinstance(predictor, pd.DataFrame):
            told = {SAW: predictor.attrs[SAW]} if SAW in predictor.attrs and SAW not in predictor else {}
            return open_table(predictor.assign(**told), headings, encoding=encoding)
        if isinstance(predictor, pa.Table):
            return open_table(predictor, headings, encoding=encoding)
        if not isinstance(predictor, str | os.PathLike):
            if isinstance(predictor, type):
                raise RefvarError(f"Pass a classifier and not its class: {predictor.__name__}().")
            if not (_is_classifier(predictor) or callable(predictor)):
                raise RefvarError(
                    f"A {type(predictor).__name__} is no file, source, table, classifier or function. {LAZY_FRAMES}"
                )
            return predictor
        path = Path(predictor).expanduser()
        is_source, is_file = predictor in sources, path.is_file()
        if is_source and is_file:
            raise RefvarError(
                f"{predictor} is both a source and a file. Write ./{predictor}, or move the file."
            )
        if not (is_source or is_file):
            raise InputError(f"{predictor}: no such file or source. {instead_of(store, str(predictor))}")
        return predictor if is_source else open_table(path, headings, encoding=encoding)

    return {name: opened(predictor) for name, predictor in pairs}


def needs_mentions(predictor: Any) -> bool:
    if isinstance(predictor, TableFile):
        return "mention" in predictor.columns or "slot" in predictor.columns
    return not isinstance(predictor, str)


def _from_source(name: str, source: str, target: Target, partial: bool) -> Scored:
    """An experiment's answers are scored as a file of the same answers would be. Anything else predicts by category."""
    store, itself = target.store, "the target itself" * (source == target.source)
    if not target.is_experiment or kind_of(store, source) == "corpus":
        saw, n = by_category(target, source)
        return target.scored(name, itself or saw, n.astype(float))
    if len({corpus_of(store, source), target.corpus} - {None}) > 1:
        raise RefvarError(f"{source} and {target.source} are experiments on different corpora.")
    counts, answers = slot_counts(store, source), source_answers(target, source)
    flagged = unacceptable_by_unit(target, answers)
    samples = rows_or_nan(counts.n, counts.rows_of("slot", target.keys["slot"]))
    samples[flagged > 0] = np.nan_to_num(samples[flagged > 0])
    if problems := missing_keys_problem(source, target.keys["slot"], np.isnan(samples[:, 0]), partial):
        raise InputError(problems)
    is_users = store.value("SELECT origin = 'user' FROM source_records WHERE source = ?", [source])
    scored = score_samples(
        name, itself or (NOT_KNOWN if is_users else "the gapped text"), samples, flagged, target
    )
    return replace(
        scored, wording_match=wording_match(target, answers), unverified=unverified_share(target, answers)
    )


def score_predictors(
    predictors: dict[str, Any], target: Target, partial: bool, learning: Learning
) -> list[Scored]:
    classifiers = [one for one in predictors.values() if _is_classifier(one)]
    if learning.source and not any(map(is_unfitted, classifiers)):
        raise RefvarError("train_on is for a classifier that has not been fitted yet.")
    if learning.columns and not classifiers:
        raise RefvarError("columns is for a classifier.")
    scored, problems = [], []
    for name, predictor in predictors.items():
        try:
            if _is_function(predictor):
                table = open_table(predictions_of(name, predictor, target), (), encoding=None)
                predictor = replace(table, name=name, locate=lambda row: f"row {row} of what it returned")
            if isinstance(predictor, str):
                scored.append(_from_source(name, predictor, target, partial))
            elif isinstance(predictor, TableFile):
                scored.append(PredictionTable(predictor, target).scored(name, partial))
            else:
                scored.append(score_classifier(name, predictor, target, learning))
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
    return scored
