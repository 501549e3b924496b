"""Each speaker's or item's own effects."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from refvar.explain.data import in_r_order
from refvar.explain.models.random_effects import RandomBlock, group_column
from refvar.explain.models.shares import Z_95
from refvar.explain.rows import ModelRows, numbered
from refvar.explain.steps import Row, Step, named
from refvar.features.privacy import features_naming_people

MAX_MEMBERS = 1_000
# The groups of any other column may be people, so they are numbered.
NOT_PEOPLE = re.compile(
    r"(item|slot|document|entity|referent|source|genre|list|verb|word|lemma|stimulus|sentence|story)(_?(id|no|nr|number))?"
)


def member_names(rows: ModelRows, variables: list[str], *, tells_key: bool) -> dict[str, np.ndarray]:
    """For each grouping variable, what the results call each of its codes."""
    names = {}
    for name in variables:
        ids = rows.tally[name].cat.categories
        if len(ids) > MAX_MEMBERS:
            continue
        if name in rows.coding.values:
            codes = rows.coded[[group_column(name), name]].drop_duplicates().sort_values(group_column(name))
            names[name] = np.array(rows.coding.values[name])[codes[name]]
        elif NOT_PEOPLE.fullmatch(name) and name not in features_naming_people(rows.data.store):
            names[name] = ids.to_numpy()
        else:
            ordered = in_r_order(ids)
            names[name] = pd.Series(numbered(name, ordered, tells_key=tells_key), ordered)[ids].to_numpy()
    return names


def _members(block: RandomBlock, cells: pd.DataFrame, names: dict[str, np.ndarray]) -> list[str]:
    first_cells = np.unique(block.groups, return_index=True)[1]
    parts = [
        names[name][cells[group_column(name)].to_numpy()[first_cells]] for name in block.written.grouping
    ]
    return [":".join(own) for own in zip(*parts, strict=True)]


def member_rows(step: Step, names: dict[str, np.ndarray]) -> Iterator[Row]:
    """The conditional modes, as from lme4's ranef, for each grouping that has few enough members."""
    regression, cells = step.regression, step.regression.choice.cells
    for block, estimates, errors in zip(
        regression.choice.blocks, regression.group_effects, regression.group_errors, strict=True
    ):
        if block.group_count > MAX_MEMBERS or not names.keys() >= set(block.written.grouping):
            continue
        members = _members(block, cells.rows, names)
        n, chosen = (
            np.bincount(block.groups, counts).astype(np.int64) for counts in (cells.total, cells.chosen)
        )
        for column, effect in enumerate(block.effects):
            for group in pd.Index(members).get_indexer(pd.Index(in_r_order(members))):
                estimate, se = estimates[group, column], errors[group, column]
                yield named(effect) | {
                    "grouped_by": block.label,
                    "member": members[group],
                    **{
                        "estimate": estimate,
                        "se": se,
                        "low": estimate - Z_95 * se,
                        "high": estimate + Z_95 * se,
                    },
                    **{"n": n[group], "chosen": chosen[group]},
                }
