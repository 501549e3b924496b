"""`refvar tree`: a conditional inference tree, and how much each feature matters to a random forest."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from refvar.errors import RefvarError, check_at_least
from refvar.explain.data import COUNT, Data
from refvar.explain.models.conditional_tree import MIN_IN_A_LEAF, TreeNode, TreeRows, grown
from refvar.explain.models.design import MAX_COEFFICIENTS
from refvar.explain.models.formula import INTERCEPT, Formula, RandomTerm
from refvar.explain.models.random_effects import group_numbers
from refvar.explain.notices import Notices
from refvar.explain.outcome import OUTCOME
from refvar.explain.rows import ModelRows, Presentation, read_model_rows
from refvar.maths.intervals import mean_interval
from refvar.progress import tracked

log = logging.getLogger("refvar")

MAX_DEPTH = 30
TREES, FOLDS, SHUFFLES, RESAMPLES = 200, 5, 3, 1000
MAX_FOREST_ROWS = 100_000
# A forest may give an outcome no chance at all, which would cost infinitely many bits.
LEAST_PROBABILITY = 0.001


def _read(data: Data, formula: Formula, notices: Notices) -> tuple[ModelRows, TreeRows, list[str]]:
    """With the names of the outcomes."""
    predictors = [predictor for term in formula.terms for predictor in term]
    if not predictors or formula.offsets or any(one.degree > 1 for one in predictors):
        raise RefvarError(
            "A tree takes a list of columns, as in pronoun ~ a + b. It finds interactions and curves itself."
        )
    rows = read_model_rows(data, formula, Presentation(), notices)
    coding, (outcome, against) = rows.coding, rows.outcome.choices[0]
    for name, values in coding.values.items():
        if len(values) > MAX_COEFFICIENTS:
            raise RefvarError(
                f"{name} has {len(values):,} values; the limit is {MAX_COEFFICIENTS}. Write (1 | {name})."
            )
    labels = rows.outcome.shown if rows.outcome.is_sequence else [outcome, ", ".join(against)]
    is_one = rows.tally[OUTCOME].to_numpy()[:, None] == np.array(labels[:-1])
    columns = {
        coding.term_label((one,)): rows.coded[one.variables[0]].to_numpy()
        if coding.is_factor(one)
        else coding.numbers(one, rows.coded)[:, 0]
        for one in predictors
    }
    tree_rows = TreeRows(
        columns,
        {
            coding.term_label((one,)): coding.values[one.variables[0]]
            for one in predictors
            if coding.is_factor(one)
        },
        np.column_stack([is_one, ~is_one.any(axis=1)]) * rows.tally[COUNT].to_numpy(float)[:, None],
        [
            group_numbers(rows.coded, grouping)
            for grouping in dict.fromkeys(one.grouping for one in formula.random)
        ],
    )
    return rows, tree_rows, labels


def _natural_group(data: Data, formula: Formula) -> str | None:
    """The first that is known throughout, and is no predictor."""
    names = [name for name in data.natural_groups() if name not in formula.spellings]
    tally = data.tally(names, names, Notices(), are_needed=False)
    return next(
        (name for name in names if tally[name].notna().all() and tally[name].nunique() >= FOLDS), None
    )


def _rule(node: TreeNode, rows: TreeRows) -> str:
    if node.condition is None:
        return "all"
    name, sign, values = node.condition
    shown = ", ".join(rows.factors[name][code] for code in values) if sign == "=" else f"{values[0]:g}"
    return f"{name} {sign} {shown}"


def tree(data: Data, formula: Formula, alpha: float, depth: int | None) -> pd.DataFrame:
    """A row for each node, in partykit's order."""
    if not 0 < alpha < 1:
        raise RefvarError("--alpha must lie between 0 and 1.")
    check_at_least("The depth", depth if depth is not None else 1, 1)
    _, rows, labels = _read(data, formula, notices := Notices())
    if not formula.random and (group := _natural_group(data, formula)):
        notices.add(
            "groups",
            f"The splits take every row to be independent, as R's ctree does. Add (1 | {group}) to the formula to "
            f"split only where the evidence holds from one {group} to the next.",
        )
    notices.warn()
    nodes = list(grown(rows, alpha, min(depth or MAX_DEPTH, MAX_DEPTH)).walk())
    parents = {id(child): number for number, (node, _) in enumerate(nodes, 1) for child in node.children}
    table = pd.DataFrame(
        {"node": number, "parent": parents.get(id(node)), "depth": level, "rule": _rule(node, rows)}
        | {"n": int(node.counts.sum()), "split_by": node.split_by, "statistic": node.statistic, "p": node.p}
        | {f"p_{label}": count / node.counts.sum() for label, count in zip(labels, node.counts, strict=True)}
        for number, (node, level) in enumerate(nodes, 1)
    )
    return table.astype({"parent": "Int64"})


def _single_rows(rows: TreeRows, random: np.random.Generator) -> tuple[TreeRows, np.ndarray]:
    """A row for each one that was counted, and its outcome."""
    counts, n = rows.counts.ravel().astype(np.int64), int(rows.counts.sum())
    if n > MAX_FOREST_ROWS:
        log.warning("The forest learns from a random %s of the %s rows.", f"{MAX_FOREST_ROWS:,}", f"{n:,}")
        counts = np.bincount(
            np.searchsorted(counts.cumsum(), random.choice(n, MAX_FOREST_ROWS, False), "right")
        )
    places, outcomes = np.divmod(np.repeat(np.arange(len(counts)), counts), rows.counts.shape[1])
    return rows.subset(places), outcomes


def importance(data: Data, formula: Formula, seed: int) -> pd.DataFrame:
    """How much worse a forest predicts groups that it has not seen, once a feature's values are shuffled among them."""
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.model_selection import GroupKFold

    if not formula.random and (group := _natural_group(data, formula)):
        formula = replace(formula, random=[RandomTerm((group,), [INTERCEPT])])
    model_rows, rows, _ = _read(data, formula, notices := Notices())
    unit = ":".join(map(model_rows.coding.label, formula.random[0].grouping)) if formula.random else "row"
    if not formula.random:
        notices.add(
            "groups", "Single rows are held out. If some share a speaker or a text, add (1 | that column)."
        )
    notices.warn()
    rows, outcomes = _single_rows(rows, random := np.random.default_rng(seed))
    groups = (
        np.unique(rows.groupings[0], return_inverse=True)[1] if rows.groupings else np.arange(len(outcomes))
    )
    if groups.max() + 1 < FOLDS:
        raise RefvarError(f"Holding out each {unit} needs {FOLDS} of them, and there are {groups.max() + 1}.")
    blocks = {
        name: column[:, None] == np.unique(column) if name in rows.factors else column[:, None]
        for name, column in rows.columns.items()
    }
    losses = {name: np.zeros(len(outcomes)) for name in blocks}
    folds = GroupKFold(FOLDS, shuffle=True, random_state=seed % 2**32).split(outcomes, groups=groups)
    for learnt, held_out in tracked(folds, "Forests", FOLDS):
        forest = RandomForestClassifier(
            TREES, min_samples_leaf=MIN_IN_A_LEAF, n_jobs=-1, random_state=seed % 2**32
        )
        forest.fit(np.hstack([block[learnt] for block in blocks.values()]), outcomes[learnt])
        # Threads would add up the trees in any order, and the last digits would vary.
        forest.set_params(n_jobs=1)

        def bits(
            shuffled: str | None, forest: RandomForestClassifier = forest, own: np.ndarray = held_out
        ) -> np.ndarray:
            inputs = [
                block[random.permutation(own) if name == shuffled else own] for name, block in blocks.items()
            ]
            chances = (
                forest.predict_proba(np.hstack(inputs)) * (outcomes[own, None] == forest.classes_)
            ).sum(axis=1)
            return -np.log2(chances.clip(LEAST_PROBABILITY))

        intact = bits(None)
        for name in blocks:
            losses[name][held_out] = np.mean([bits(name) for _ in range(SHUFFLES)], axis=0) - intact
    table = [
        (
            name,
            *mean_interval(
                np.bincount(groups, loss).astype(float), np.bincount(groups).astype(float), RESAMPLES, random
            ),
            unit,
        )
        for name, loss in losses.items()
    ]
    ranked = pd.DataFrame(table, columns=["feature", "importance", "low", "high", "held_out"])
    return ranked.sort_values("importance", ascending=False, ignore_index=True)
