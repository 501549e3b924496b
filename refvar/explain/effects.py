"""The rows of the effect plots: each form's predicted probability at each value of a feature, and its raw share."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from refvar.explain.data import COUNT
from refvar.explain.models.formula import Term, variables_of
from refvar.explain.models.shares import can_predict, mean_shares
from refvar.explain.notices import Notices, some_of
from refvar.explain.rows import ModelRows
from refvar.explain.steps import Step
from refvar.maths.divergence import Integers
from refvar.progress import tracked

MIN_BANDS, MAX_BANDS = 4, 12
ROWS_PER_BAND = 50


@dataclass(frozen=True)
class Axis:
    """The points at which a variable is shown: a factor's values, or the medians of a number's bands."""

    labels: list[str]
    settings: np.ndarray
    point_of_row: Integers


def _axis(rows: ModelRows, name: str) -> Axis:
    values, counts = rows.coded[name].to_numpy(), rows.tally[COUNT].to_numpy()
    if labels := rows.coding.values.get(name):
        return Axis(labels, np.arange(len(labels)), values)

    def quantiles(shares: Any, inside: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.quantile(values[inside], shares, weights=counts[inside], method="inverted_cdf")

    bands = int(np.clip(counts.sum() // ROWS_PER_BAND, MIN_BANDS, MAX_BANDS))
    tops = np.unique(values)
    if len(tops) > bands:
        tops = np.unique([*quantiles(np.arange(1, bands) / bands), tops[-1]])
    band = np.searchsorted(tops, values)
    lowest = [values[band == number].min() for number in range(len(tops))]
    return Axis(
        [f"{low:g}" if low == top else f"{low:g} to {top:g}" for low, top in zip(lowest, tops, strict=True)],
        np.array([quantiles(0.5, band == number) for number in range(len(tops))]),
        band,
    )


def _panels(terms: list[Term], rows: ModelRows) -> list[tuple[str, ...]]:
    """Each variable alone; then each pair that interacts and has a factor, with the one for the x axis first."""

    def points(name: str) -> float:
        return len(rows.coding.values[name]) if name in rows.coding.values else np.inf

    pairs = (pair for term in terms for pair in combinations(variables_of([term]), 2))
    ordered = (tuple(sorted(pair, key=points, reverse=True)) for pair in pairs)
    return [
        *((name,) for name in variables_of(terms)),
        *dict.fromkeys(pair for pair in ordered if pair[1] in rows.coding.values),
    ]


def _rows_to_average(possible: list[np.ndarray], counts: Integers) -> tuple[list[np.ndarray], list[int]]:
    """Points compare only if they are means over the same rows, so they share the rows that all can predict.

    Also gives the points that have none of those rows, such as a first mention, and so keep their own.
    """
    shared, apart = np.ones(len(counts), dtype=bool), []
    for place in sorted(range(len(possible)), key=lambda place: -counts[possible[place]].sum()):
        if (shared & possible[place]).any():
            shared &= possible[place]
        else:
            apart.append(place)
    return [own if place in apart else shared for place, own in enumerate(possible)], apart


def effect_rows(steps: list[Step], rows: ModelRows, notices: Notices) -> Iterator[dict[str, Any]]:
    """A prediction is the mean over the data's own rows, with the feature set to the value in each of them."""
    regressions = [step.regression for step in steps]
    patterns, terms = regressions[0].choice.patterns, regressions[0].design.terms
    axes = {name: _axis(rows, name) for name in variables_of(terms)}
    narrowed, set_apart = [], []
    for names in tracked(_panels(terms, rows), "Predicting"):
        banded = pd.DataFrame({name: axes[name].point_of_row for name in names})
        observed = [rows.counts(banded, form, steps[0].forms) for form in rows.outcome.shown]
        points = observed[0].rows.to_dict("records")
        settings = [{name: axes[name].settings[point[name]] for name in names} for point in points]
        labels = [[axes[name].labels[point[name]] for name in names] for point in points]
        possible = [can_predict(regressions, patterns.rows.assign(**setting)) for setting in settings]
        averaged, apart = _rows_to_average(possible, patterns.total)
        narrowed += [] if np.all(averaged) else [":".join(names)]
        set_apart += [f"{':'.join(names)} = {':'.join(labels[place])}" for place in apart]
        for place, setting in enumerate(settings):
            weights = patterns.total * averaged[place]
            shares = mean_shares(regressions, patterns.rows.assign(**setting), weights)
            for form, counts, share in zip(rows.outcome.shown, observed, shares, strict=False):
                yield {
                    "feature": rows.coding.label(names[0]),
                    "value": labels[place][0],
                    "number": np.nan if names[0] in rows.coding.values else setting[names[0]],
                    "by_feature": rows.coding.label(names[1]) if names[1:] else None,
                    "by_value": labels[place][1] if names[1:] else None,
                    "form": form,
                    "predicted": share.p,
                    "low": share.low,
                    "high": share.high,
                    "observed": counts.chosen[place] / counts.total[place],
                    "n": int(counts.total[place]),
                    "averaged_over": int(weights.sum()),
                    "stands_apart": place in apart,
                }
    if narrowed:
        notices.add(
            "effects",
            f"Some combinations of features have no rows, so the predicted effects of {some_of(narrowed)} are means "
            "over only the rows that their values can share."
            + f" These share none, so do not compare them with the other values: {some_of(set_apart, '; ')}."
            * bool(set_apart),
        )
