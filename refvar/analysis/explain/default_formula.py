"""The formula for a source when the user gives none: its known features and its natural groups."""

import re

import pandas as pd

from refvar.analysis.explain.notices import Notices
from refvar.analysis.explain.tally import SourceColumns

CORPUS_GROUPS = ("participant", "speaker", "document", "entity")
EXPERIMENT_GROUPS = ("participant", "slot")
# A column that is unknown more often than this would cost the model too many rows.
MAX_UNKNOWN_SHARE = 0.2


def _divides_alike(tally: pd.DataFrame, a: str, b: str) -> bool:
    return tally[a].nunique() == tally[b].nunique() == len(tally[[a, b]].dropna().drop_duplicates())


def _written(name: str) -> str:
    return f"`{name}`" if re.fullmatch(r"[0-9]+", name) else name


def default_formula(columns: SourceColumns, notices: Notices) -> str:
    natural_groups = EXPERIMENT_GROUPS if columns.is_experiment else CORPUS_GROUPS
    names = [*(name for name in columns.feature_set.features if name not in natural_groups), *natural_groups]
    tally = columns.known_tally(columns.expressions(names))
    total = tally["n"].sum()
    features: list[str] = []
    groups: list[str] = []
    left_out: list[str] = []
    for name in names:
        unknown = tally["n"][tally[name].isna()].sum() / total
        if unknown > MAX_UNKNOWN_SHARE:
            # A source with no such groups at all needs no telling.
            if unknown < 1 or name not in natural_groups:
                left_out.append(f"{name} is unknown for {unknown:.0%} of the {columns.unit}")
        elif tally[name].nunique() < 2:
            left_out.append(f"{name} has one value")
        elif name not in natural_groups:
            features.append(name)
        elif tally[name].nunique() == total:
            left_out.append(f"no {name} occurs twice")
        elif same := [group for group in groups if _divides_alike(tally, group, name)]:
            left_out.append(f"{name} divides the {columns.unit} as {same[0]} does")
        else:
            groups.append(name)
    formula = "form ~ " + " + ".join(
        [*(map(_written, features) if features else "1"), *(f"(1 | {g})" for g in groups)]
    )
    notices.add("formula", f"No formula was given, so this one was used: {formula}")
    if left_out:
        notices.add("left_out", f"Not in that formula: {'; '.join(left_out)}.")
    return formula
