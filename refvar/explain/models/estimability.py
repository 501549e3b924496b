"""What the rows cannot decide: columns that follow from others, and outcomes that the terms predict perfectly."""

from math import ceil

import numpy as np

from refvar.errors import RefvarError
from refvar.maths.divergence import Floats, Integers

# R's tolerance: what is left of a column after the earlier ones, as a share of its length.
ALIASED_BELOW = 1e-7
ZERO_BELOW = 1e-6
SAMPLE = 1_000


class Span:
    """Of columns that depend on each other the earlier are `kept`, as in R."""

    def __init__(self, matrix: Floats) -> None:
        width = matrix.shape[1]
        # The triangle has the matrix's lengths and angles in far fewer rows.
        triangle = np.linalg.qr(matrix, mode="r")
        lengths = np.linalg.norm(triangle, axis=0)
        self._sizes = np.where(lengths > 0, lengths / np.sqrt(max(len(matrix), 1)), 1)
        columns = triangle / self._sizes
        self.kept: list[int] = []
        # For each column that was dropped, the weights of the columns that sum to zero.
        self._relations: dict[int, Floats] = {}
        for place, column in enumerate(columns.T):
            earlier = columns[:, self.kept]
            weights = np.linalg.lstsq(earlier, column)[0]
            if np.linalg.norm(column - earlier @ weights) > ALIASED_BELOW * np.linalg.norm(column):
                self.kept.append(place)
            else:
                self._relations[place] = np.zeros(width)
                self._relations[place][[*self.kept, place]] = [*-weights, 1]

    def aliases(self) -> dict[int, list[int]]:
        """Each dropped column, with the kept ones that it follows from. A column of zeros has none."""
        return {
            dropped: [place for place in self.kept if abs(weights[place]) > ZERO_BELOW]
            for dropped, weights in self._relations.items()
        }

    def free_directions(self) -> Floats:
        """Changes to the coefficients that change no row, a column each."""
        relations = np.reshape(list(self._relations.values()), (len(self._relations), len(self._sizes)))
        return (relations / self._sizes).T

    def can_estimate(self, combinations: Floats) -> np.ndarray:
        """For each row of weights, whether the matrix's rows decide that combination of coefficients."""
        change = np.abs(combinations @ self.free_directions()).sum(axis=1)
        return change <= ZERO_BELOW * (np.abs(combinations) @ (1 / self._sizes))


# Finds rows that the fixed effects predict perfectly, for which the best coefficients are infinite. That is so if
# some change to the coefficients moves those rows toward their outcome and moves no other row (Albert and Anderson
# 1984). A linear programme finds the change that moves the most rows.
def is_moved(matrix: Floats, direction: Floats) -> np.ndarray:
    """A separating direction moves each row by at least 1, or not at all."""
    return np.abs(matrix @ direction) > 0.5


def _best_direction(toward_outcome: Floats) -> Floats:
    """Each row scores how far it moves, up to 1, and none may move backward."""
    from scipy import sparse
    from scipy.optimize import linprog

    height, width = toward_outcome.shape
    solved = linprog(
        np.r_[np.zeros(width), -np.ones(height)],
        A_ub=sparse.hstack([sparse.csr_array(-toward_outcome), sparse.eye_array(height)]),
        b_ub=np.zeros(height),
        bounds=[(None, None)] * width + [(0, 1)] * height,
    )
    if not solved.success:
        raise RefvarError("The check for separation failed. Put the numbers on one scale, with scale(x).")
    return solved.x[:width]


def separating_direction(matrix: Floats, chosen: Integers, total: Integers) -> Floats:
    """All zeros if there is no separation. No column of `matrix` may be aliased."""
    # A row with both outcomes must stay put, which usually leaves no direction to try.
    must_stay = (chosen > 0) & (chosen < total)
    # Rows that cannot move within a sample cannot move at all, so a sample rules out most directions cheaply.
    for is_last in (False, True):
        staying = Span(matrix[must_stay])
        movable = np.flatnonzero(~staying.can_estimate(matrix))
        if not len(movable):
            break
        tried = movable if is_last else movable[:: ceil(len(movable) / SAMPLE)]
        free = staying.free_directions()
        free = free / np.abs(matrix[movable] @ free).max(axis=0)
        direction = free @ _best_direction(np.where(chosen[tried, None] > 0, 1, -1) * (matrix[tried] @ free))
        if len(tried) == len(movable):
            return direction if is_moved(matrix, direction).any() else np.zeros_like(direction)
        must_stay[tried] = ~is_moved(matrix[tried], direction)
    return np.zeros(matrix.shape[1])
