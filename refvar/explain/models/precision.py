"""The precision matrix A = M'WM + I of the random effects, factored and inverted only where a row needs it.

Row i of M has the values `m[i]` in the columns `places[i]`. The first grouping's effects come first, and their part of
A is block-diagonal, since a row is in one group. Eliminating it leaves the Schur complement S of the other effects.
S is block-diagonal too where groups are nested, and is stored block after block in one flat array.
"""

import numpy as np

from refvar.errors import RefvarError
from refvar.maths.divergence import Floats, Integers

MAX_LINKED_EFFECTS, MAX_LINKS = 5_000, 50_000_000
# A dense product does about this many multiplications in the time that a sparse one does one.
DENSE_ADVANTAGE = 200


def sums(places: Integers, values: Floats, size: int) -> Floats:
    return np.bincount(places.ravel(), values.ravel(), size).astype(float, copy=False)


def _inverted(stack: Floats) -> tuple[np.ndarray, float]:
    """The inverse of each matrix, and the sum of their log determinants."""
    if stack.shape[-1] == 1:
        return 1 / stack, float(np.log(stack).sum())
    return np.linalg.inv(stack), float(np.linalg.slogdet(stack)[1].sum())


def _components(group: Integers, effect: Integers, size: int) -> Integers:
    """A label for each effect, which it shares with all that groups link it to."""
    labels = np.arange(size)
    while True:
        lowest, joined = np.full(group.max(initial=0) + 1, size), labels.copy()
        np.minimum.at(lowest, group, labels[effect])
        np.minimum.at(joined, labels[effect], lowest[group])
        if np.array_equal(joined[joined[labels]], labels):
            return labels
        labels = joined[joined[labels]]


class Layout:
    """Where A is not zero. A link joins a group of the first grouping to another effect that shares a row with it."""

    def __init__(self, groups: Integers, width: int, others: Integers) -> None:
        """`others` has each row's further effects, numbered from 0."""
        self.groups, self.width, self.others = groups, width, others
        self.group_count, self.other_count = int(groups.max()) + 1, int(others.max(initial=-1)) + 1
        self.first_count = self.group_count * width
        self.places = np.hstack([groups[:, None] * width + np.arange(width), self.first_count + others])
        links, link_of = np.unique(groups[:, None] * self.other_count + others, return_inverse=True)
        self.link_of = link_of.reshape(others.shape)
        self.link_group, self.link_effect = np.divmod(links, max(self.other_count, 1))
        degrees = np.bincount(self.link_group, minlength=self.group_count)
        self.is_dense = self.first_count * self.other_count**2 < DENSE_ADVANTAGE * float(degrees @ degrees)
        labels = np.zeros(self.other_count, dtype=np.int64)
        if not self.is_dense:
            labels = _components(self.link_group, self.link_effect, self.other_count)
        sizes = np.bincount(labels)[labels]
        if sizes.max(initial=0) > MAX_LINKED_EFFECTS or (not self.is_dense and degrees @ degrees > MAX_LINKS):
            raise RefvarError(
                f"Besides its largest grouping, the model has {sizes.max():,} crossed random effects, which is too "
                f"many. The limit is {MAX_LINKED_EFFECTS:,} at most. Drop a grouping or some slopes."
            )
        self._lay_out_blocks(labels, sizes)
        self.row_entries = self.entry(others[:, :, None], others[:, None, :])
        if not self.is_dense:
            # Every two links of one group.
            self.left = np.repeat(np.arange(len(links)), degrees[self.link_group])
            starts = np.cumsum(degrees[self.link_group]) - degrees[self.link_group]
            first_link = (np.cumsum(degrees) - degrees)[self.link_group]
            self.right = np.arange(len(self.left)) + (first_link - starts)[self.left]
            self.link_entries = self.entry(self.link_effect[self.left], self.link_effect[self.right])

    def _lay_out_blocks(self, labels: Integers, sizes: Integers) -> None:
        """Blocks of one size stand together, so that one call inverts them all."""
        order = np.lexsort((labels, sizes))
        self._row_start, self._column = np.zeros((2, len(order)), dtype=np.int64)
        self._row_start[order], self.entry_count = np.cumsum(sizes[order]) - sizes[order], int(sizes.sum())
        self.stacks: list[tuple[Integers, slice]] = []
        for size in np.unique(sizes):
            effects = order[sizes[order] == size].reshape(-1, size)
            self._column[effects], start = np.arange(size), self._row_start[effects[0, 0]]
            self.stacks.append((effects, slice(start, start + effects.size * size)))

    def entry(self, row: Integers, column: Integers) -> Integers:
        """Where S has these two effects."""
        return self._row_start[row] + self._column[column]

    def dense(self, by_link: Floats) -> Floats:
        """A value for each link and effect of the first grouping, as a matrix with a column for each other effect."""
        matrix = np.zeros((self.group_count, self.width, self.other_count))
        matrix[self.link_group, :, self.link_effect] = by_link
        return matrix.reshape(self.first_count, self.other_count)


def _by_column(places: Integers, values: Floats, size: int) -> Floats:
    """Sums for each of the last axis's columns."""
    return np.stack([sums(places, values[..., column], size) for column in range(values.shape[-1])], axis=-1)


class Precision:
    def __init__(self, layout: Layout, m: Floats, weights: Floats) -> None:
        self.layout, self.m, width = layout, m, layout.width
        first, others = m[:, :width], m[:, width:]
        weighted, weighted_others = first * weights[:, None], others * weights[:, None]
        products = np.einsum("ia,ib->iab", weighted, first).reshape(len(m), -1)
        blocks = _by_column(layout.groups, products, layout.group_count).reshape(-1, width, width)
        self._first_inverse, self.log_determinant = _inverted(blocks + np.eye(width))
        links = _by_column(layout.link_of, np.einsum("ij,ia->ija", others, weighted), len(layout.link_group))
        self._solved_links = np.einsum("lab,lb->la", self._first_inverse[layout.link_group], links)
        schur = sums(layout.row_entries, np.einsum("ij,ik->ijk", weighted_others, others), layout.entry_count)
        if layout.is_dense:
            schur -= (layout.dense(links).T @ layout.dense(self._solved_links)).ravel()
        else:
            shared = np.einsum("pa,pa->p", links[layout.left], self._solved_links[layout.right])
            schur -= sums(layout.link_entries, shared, layout.entry_count)
        self._schur_inverse = schur
        for effects, entries in layout.stacks:
            size = effects.shape[1]
            inverse, log_determinant = _inverted(schur[entries].reshape(-1, size, size) + np.eye(size))
            self._schur_inverse[entries] = inverse.ravel()
            self.log_determinant += log_determinant

    def solve(self, vector: Floats) -> Floats:
        layout = self.layout
        first = vector[: layout.first_count].reshape(-1, layout.width)
        shared = np.einsum("la,la->l", self._solved_links, first[layout.link_group])
        others = vector[layout.first_count :] - sums(layout.link_effect, shared, layout.other_count)
        for effects, entries in layout.stacks:
            inverses = self._schur_inverse[entries].reshape(*effects.shape, -1)
            others[effects] = np.einsum("sjk,sk->sj", inverses, others[effects])
        taken = _by_column(
            layout.link_group, self._solved_links * others[layout.link_effect, None], layout.group_count
        )
        return np.concatenate([(np.einsum("gab,gb->ga", self._first_inverse, first) - taken).ravel(), others])

    def inverse_by_row(self) -> Floats:
        """For each row, the part of A's inverse at the row's own effects."""
        layout, solved, width = self.layout, self._solved_links, self.layout.width
        if layout.is_dense:
            product = layout.dense(solved) @ self._schur_inverse.reshape(layout.other_count, -1)
            across = product.reshape(layout.group_count, width, -1)[layout.link_group, :, layout.link_effect]
        else:
            terms = solved[layout.right] * self._schur_inverse[layout.link_entries, None]
            across = _by_column(layout.left, terms, len(solved))
        added = np.einsum("la,lb->lab", across, solved).reshape(len(solved), width**2)
        within = self._first_inverse + _by_column(layout.link_group, added, layout.group_count).reshape(
            -1, width, width
        )
        inverse = np.empty((*self.m.shape, self.m.shape[1]))
        inverse[:, :width, :width] = within[layout.groups]
        inverse[:, width:, :width] = -across[layout.link_of]
        inverse[:, :width, width:] = inverse[:, width:, :width].transpose(0, 2, 1)
        inverse[:, width:, width:] = self._schur_inverse[layout.row_entries]
        return inverse
