"""A formula's random terms as arrays."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from refvar.errors import RefvarError
from refvar.explain.models.design import Cells, Coding, Design, Effect
from refvar.explain.models.estimability import Span
from refvar.explain.models.formula import INTERCEPT, RandomTerm
from refvar.maths.divergence import Floats, Integers

MAX_RANDOM_EFFECTS = 30


def group_column(variable: str) -> str:
    """A variable may be a predictor too, so as a group it has a column of its own."""
    return f"{variable} as a group"


@dataclass(frozen=True)
class RandomBlock:
    """Effects that vary among the same groups, and may be correlated. With ||, each effect is a block."""

    written: RandomTerm
    # The name of the grouping in the results.
    label: str
    effects: list[Effect]
    # For each cell: its group, and what each of the group's effects is multiplied by.
    groups: Integers
    matrix: Floats

    def describe(self, effect: Effect) -> str:
        return f"{'the intercept' if effect.term == INTERCEPT else f'the slope of {effect}'} by {self.label}"

    @property
    def group_count(self) -> int:
        return len(np.unique(self.groups))

    @property
    def parameters(self) -> int:
        return len(self.effects) * (len(self.effects) + 1) // 2

    def varies_within_a_group(self) -> np.ndarray:
        """For each effect."""
        one_of_each = np.zeros((self.groups.max() + 1, len(self.effects)))
        one_of_each[self.groups] = self.matrix
        return (one_of_each[self.groups] != self.matrix).any(axis=0)

    def with_effects(self, places: list[int]) -> "RandomBlock":
        return replace(self, effects=[self.effects[place] for place in places], matrix=self.matrix[:, places])

    def covers(self, other: "RandomBlock") -> bool:
        """Whether its covariances can give all that the other's can."""
        both = Span(np.hstack([self.matrix, other.matrix]))
        return np.array_equal(self.groups, other.groups) and len(both.kept) == len(self.effects)


def group_numbers(rows: pd.DataFrame, grouping: tuple[str, ...]) -> Integers:
    """Numbered as they first appear, so that two groupings that divide the rows alike are equal."""
    groups = np.zeros(len(rows), dtype=np.int64)
    for variable in grouping:
        codes = rows[group_column(variable)].to_numpy()
        groups = pd.factorize(groups * (codes.max() + 1) + codes)[0]
    return groups


def _whole_block(term: RandomTerm, coding: Coding, cells: Cells) -> RandomBlock:
    # Without correlations, other contrasts would be another model, and give other tests.
    design = Design(term.terms, coding, cells.rows, is_fixed_coding=not term.is_correlated)
    label, groups = ":".join(map(coding.label, term.grouping)), group_numbers(cells.rows, term.grouping)
    return RandomBlock(term, label, design.columns(), groups, design.matrix(cells.rows))


def random_blocks(
    random: list[RandomTerm], coding: Coding, cells: Cells
) -> tuple[list[RandomBlock], dict[str, str]]:
    """The blocks to fit, and for each effect that is left out the reason."""
    blocks: list[RandomBlock] = []
    left_out: dict[str, str] = {}
    rows = cells.total.sum()
    for whole in (_whole_block(term, coding, cells) for term in random):
        kept, reason = Span(whole.matrix).kept, "in these rows it is zero, or follows from the others"
        if whole.group_count in (1, rows):
            kept, reason = (
                [],
                "there is only one group" if whole.group_count == 1 else "no group has more than one row",
            )
        left_out |= {
            whole.describe(one): reason for place, one in enumerate(whole.effects) if place not in kept
        }
        parts = [kept] if whole.written.is_correlated else [[place] for place in kept]
        blocks += [whole.with_effects(places) for places in parts if places]
    for block in blocks[::-1]:
        if covering := [other for other in blocks if other is not block and other.covers(block)]:
            same = covering[0].describe(covering[0].effects[0])
            reason = f"in these rows it {'follows from the term with' if covering[0].effects[1:] else 'is the same as'}"
            left_out = {block.describe(effect): f"{reason} {same}" for effect in block.effects} | left_out
            blocks = [other for other in blocks if other is not block]
    if (count := sum(len(block.effects) for block in blocks)) > MAX_RANDOM_EFFECTS:
        raise RefvarError(f"The model has {count} variances; the limit is {MAX_RANDOM_EFFECTS}.")
    for block in blocks:
        if len(block.effects) * block.group_count > rows:
            raise RefvarError(
                f"{len(block.effects)} effects for each of the {block.group_count:,} groups of {block.label} are more "
                f"than {rows:,} rows can decide. Drop some of its slopes."
            )
    return blocks, left_out
