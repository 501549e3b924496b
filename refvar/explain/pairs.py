"""Pairwise contrasts and simple effects, as R's emmeans gives them."""

from collections.abc import Iterator
from itertools import combinations
from math import prod

import numpy as np
import pandas as pd

from refvar.errors import RefvarError, check_choice
from refvar.explain.models.formula import variables_of
from refvar.explain.models.regression import Regression
from refvar.explain.models.syntax import parse
from refvar.explain.steps import Row
from refvar.files.delimited import column_name

MAX_GRID, MAX_PAIRS = 100_000, 1_000


def read_pairs(text: str) -> tuple[list[str], list[str]]:
    """`b | a` compares the values of b within each value of a."""
    tree = parse(text.strip().removeprefix("pairwise").lstrip().removeprefix("~"))
    sides = [
        list(map(column_name, side.names())) for side in (tree.parts if tree.is_operator("|") else [tree])
    ]
    compared, within = sides[0], sides[1] if sides[1:] else []
    if not compared or set(compared) & set(within):
        raise RefvarError(f"--pairs takes 'a', 'a:b' or 'b | a', unlike {text!r}.")
    return compared, within


def _settings(regression: Regression) -> dict[str, dict[float, str]]:
    """Where each variable is held, with a label. A number with over two values is held at its mean."""
    patterns, values, settings = regression.choice.patterns, regression.design.coding.values, {}
    for name in variables_of(regression.design.terms):
        found = np.unique(patterns.rows[name])
        if name not in values and len(found) > 2:
            found = np.array([np.average(patterns.rows[name], weights=patterns.total)])
        settings[name] = {one: values[name][one] if name in values else f"{one:g}" for one in found.tolist()}
    return settings


def _grid(settings: dict[str, dict[float, str]], names: list[str]) -> pd.DataFrame:
    """Every combination, with the first name changing fastest."""
    index = pd.MultiIndex.from_product([list(settings[name]) for name in names[::-1]], names=names[::-1])
    return index.to_frame(index=False)


def _tested(estimate: float, se: float, means: int) -> Row:
    """Tukey's method. For two means it is the plain test."""
    from scipy.stats import norm, studentized_range

    z = estimate / se
    if means > 2:
        p, reach = (
            studentized_range.sf(abs(z) * 2**0.5, means, np.inf),
            studentized_range.ppf(0.95, means, np.inf) / 2**0.5,
        )
    else:
        p, reach = 2 * norm.sf(abs(z)), norm.ppf(0.975)
    interval = {"low": estimate - reach * se, "high": estimate + reach * se}
    return {
        "estimate": estimate,
        "se": se,
        **interval,
        "z": z,
        "p": p,
        "odds_ratio": np.exp(min(estimate, 700)),
    }


def pair_rows(regression: Regression, text: str) -> Iterator[Row]:
    """Each mean is of log-odds, with equal weight for every combination of the other factors."""
    (compared, within), settings, label = (
        read_pairs(text),
        _settings(regression),
        regression.design.coding.label,
    )
    for name in (*compared, *within):
        check_choice("fixed factor for --pairs", name, settings)
        if len(settings[name]) < 2:
            raise RefvarError(
                f"{name} is a number, so it has no values to compare. Write factor({name}) in the formula, or for its "
                f"slope within each value of a factor a, write a/{name}."
            )
    means, families = (prod(len(settings[name]) for name in names) for names in (compared, within))
    if prod(map(len, settings.values())) > MAX_GRID or families * means * (means - 1) / 2 > MAX_PAIRS:
        raise RefvarError(
            f"--pairs takes up to {MAX_PAIRS:,} pairs, and {MAX_GRID:,} combinations of all factors."
        )
    others = [name for name in settings if name not in (*compared, *within)]
    grid = _grid(settings, [*others, *compared, *within])
    weights = regression.design.matrix(grid).reshape(families, means, -1, len(regression.design.column_terms))
    cells = np.reshape(grid.iloc[:: weights.shape[2]].to_dict("records"), (families, means))
    for own_weights, own_cells in zip(weights.mean(axis=2), cells, strict=True):
        names = [":".join(settings[name][cell[name]] for name in compared) for cell in own_cells]
        family = ", ".join(f"{label(name)} = {settings[name][own_cells[0][name]]}" for name in within)
        for a, b in combinations(range(means), 2):
            difference = (own_weights[a] - own_weights[b]).round(12)
            row = {
                "feature": ":".join(map(label, compared)),
                "within": family or None,
                "a": names[a],
                "b": names[b],
            }
            row["adjustment"] = f"Tukey, for {means} means" if means > 2 else "none"
            if not difference.any() or not regression.columns.can_estimate(difference[None])[0]:
                yield row | {"note": "aliased"}
            elif found := regression.estimate(difference):
                yield row | _tested(*found, means)
            else:
                yield row | {"note": "separation"}
