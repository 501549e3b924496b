"""A conditional inference tree (Hothorn, Hornik and Zeileis 2006), with the defaults of R's partykit."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse
from scipy.stats import chi2

from refvar.maths.divergence import Floats, Integers

MIN_TO_SPLIT, MIN_IN_A_LEAF, MIN_SHARE = 20, 7, 0.01
# Past this, the values are tried in the order of their outcomes, and not in every combination.
MAX_VALUES_COMBINED = 12
# partykit tries the second best variable if the best has no split.
VARIABLES_TRIED = 2


@dataclass(frozen=True)
class TreeRows:
    """`columns` have numbers, or a factor's codes. `counts` has a column for each outcome."""

    columns: dict[str, np.ndarray]
    # Each factor's values.
    factors: dict[str, list[str]]
    counts: Floats
    groupings: list[Integers]

    def subset(self, inside: np.ndarray) -> "TreeRows":
        columns = {name: own[inside] for name, own in self.columns.items()}
        return TreeRows(columns, self.factors, self.counts[inside], [own[inside] for own in self.groupings])


@dataclass
class TreeNode:
    counts: Floats
    # The variable that led here, and its values in this node. A number has its bound, after <= or >.
    condition: tuple[str, str, np.ndarray] | None = None
    split_by: str | None = None
    statistic: float = np.nan
    p: float = np.nan
    children: list["TreeNode"] = field(default_factory=list)

    def walk(self, depth: int = 0) -> Iterator[tuple["TreeNode", int]]:
        yield self, depth
        for child in self.children:
            yield from child.walk(depth + 1)


def _quadratic_form(score: Floats, covariance: Floats) -> tuple[float, int]:
    sizes, directions = np.linalg.eigh(covariance)
    real = sizes > 1e-8 * max(sizes[-1], 1e-100)
    return float(((score @ directions[:, real]) ** 2 / sizes[real]).sum()), int(real.sum())


def _sums(codes: np.ndarray, values: Floats) -> Floats:
    return sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes))))) @ values


def _test(rows: TreeRows, name: str) -> tuple[float, float]:
    """The logarithm of p for independence of the outcome, and its statistic.

    With groupings, it is the weakest of the permutation test and a score test that takes each grouping as the unit.
    """
    column, totals, n = rows.columns[name], rows.counts.sum(axis=1), rows.counts.sum()
    coded = column[:, None] == np.unique(column) if name in rows.factors else column[:, None]
    centred, shares = coded - np.average(coded, axis=0, weights=totals), rows.counts.sum(axis=0) / n
    residuals = rows.counts - totals[:, None] * shares
    spread = np.kron((centred.T * totals) @ centred, np.diag(shares) - np.outer(shares, shares)) * n / (n - 1)
    score = (centred.T @ residuals).ravel()
    statistic, df = _quadratic_form(score, spread)
    for groups in rows.groupings:
        scores = np.stack([_sums(groups, centred * own[:, None]) for own in residuals.T], axis=2).reshape(
            -1, len(score)
        )
        statistic = min(statistic, _quadratic_form(score, scores.T @ scores)[0])
    # SciPy's logarithm ends at about -700, where the statistic must decide.
    return float(chi2.logsf(statistic, df)), statistic


def _best_left_side(rows: TreeRows, name: str) -> np.ndarray | None:
    """The values that go left in the split whose sides differ most."""
    values, codes = np.unique(rows.columns[name], return_inverse=True)
    counts = _sums(codes, rows.counts[:, rows.counts.any(axis=0)])
    whole, order = counts.sum(axis=0), np.arange(len(values))
    is_combined = name in rows.factors and len(values) <= MAX_VALUES_COMBINED
    if is_combined:
        sides = (2 * np.arange(2 ** (len(values) - 1))[:, None] + 1) >> order & 1
        left = sides @ counts
    else:
        order = (
            np.argsort(counts[:, whole.argmax()] / counts.sum(axis=1), kind="stable")
            if name in rows.factors
            else order
        )
        left = counts[order].cumsum(axis=0)
    sizes, n = left.sum(axis=1), whole.sum()
    if not (
        allowed := np.flatnonzero(np.minimum(sizes, n - sizes) >= max(MIN_IN_A_LEAF, MIN_SHARE * n))
    ).size:
        return None
    departures = ((left - np.outer(sizes, whole / n)) ** 2 / whole).sum(axis=1)
    best = allowed[(departures[allowed] / (sizes * (n - sizes))[allowed]).argmax()]
    return values[sides[best] == 1] if is_combined else values[order[: best + 1]]


def grown(rows: TreeRows, alpha: float, depth: int) -> TreeNode:
    node = TreeNode(rows.counts.sum(axis=0))
    varying = [name for name, column in rows.columns.items() if np.ptp(column)]
    if not depth or node.counts.sum() < MIN_TO_SPLIT or np.count_nonzero(node.counts) < 2:
        return node
    tests = {name: _test(rows, name) for name in varying}
    for name in sorted(tests, key=lambda name: (tests[name][0], -tests[name][1]))[:VARIABLES_TRIED]:
        # Šidák's correction for the number of variables, which partykit calls Bonferroni's.
        p = -np.expm1(len(tests) * np.log1p(-min(np.exp(tests[name][0]), 1 - 1e-16)))
        if p < alpha and (left := _best_left_side(rows, name)) is not None:
            node.split_by, node.statistic, node.p = name, tests[name][1], p
            goes_left = np.isin(rows.columns[name], left)
            for inside, sign in ((goes_left, "<="), (~goes_left, ">")):
                node.children.append(child := grown(rows.subset(inside), alpha, depth - 1))
                own = np.unique(rows.columns[name][inside])
                child.condition = (name, "=", own) if name in rows.factors else (name, sign, left[-1:])
            break
    return node
