"""The three learners of the 2022 paper with the settings of its Table 2, trained on a table of counts.

Counts cannot simply be passed as sample weights, because the learners resample rows. Each learner
therefore resamples the counts the way it would have resampled the rows.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import ModuleType

import numpy as np

from refvar.errors import RefvarError, check_choice
from refvar.maths.divergence import Floats, Integers, normalised

# `rows` expands the counts and keeps the settings. `literal` also leaves CatBoost its default encoding.
TRAINING_MODES = ("counts", "rows", "literal")

TREES = 500
SPLIT_COLUMNS = 4
XGBOOST_ROUNDS = 100
XGBOOST_SUBSAMPLE = 0.75
CATBOOST_ITERATIONS = 1000
CATBOOST_L2 = 3.0


@dataclass(frozen=True)
class Task:
    """Training rows as (category, class, weight), and every category that needs a prediction."""

    codes: Integers
    category: Integers
    target: Integers
    weight: Integers
    seed: int
    mode: str

    @property
    def classes(self) -> int:
        return int(self.target.max()) + 1

    def one_hot(self) -> np.ndarray:
        blocks = [column[:, None] == np.unique(column) for column in self.codes.T]
        return np.ascontiguousarray(np.hstack(blocks), dtype=np.float32)


def _forest(task: Task, split_columns: float = SPLIT_COLUMNS) -> Floats:
    import sklearn
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.tree import DecisionTreeRegressor

    columns = task.one_hot()
    rows = columns[task.category]
    split_columns = min(split_columns, columns.shape[1])
    if task.mode != "counts":
        forest = RandomForestClassifier(TREES, max_features=split_columns, random_state=task.seed)
        return forest.fit(rows, task.target).predict_proba(columns)

    random = np.random.RandomState(task.seed)
    resamples = random.multinomial(task.weight.sum(), normalised(task.weight), size=TREES).astype(float)
    # Squared error on indicator targets is Gini impurity, and the regressor skips the classifier's
    # label checks, which take most of the time on a few hundred rows.
    indicators = np.eye(task.classes)[task.target]
    tree = DecisionTreeRegressor(max_features=split_columns, random_state=random)
    total = np.zeros((len(columns), task.classes))
    with sklearn.config_context(skip_parameter_validation=True, assume_finite=True):
        for weights in resamples:
            tree.fit(rows, indicators, sample_weight=weights, check_input=False)
            total += tree.tree_.predict(columns)[:, :, 0]
    return total / TREES


def _import_xgboost() -> ModuleType:
    try:
        import xgboost
    # XGBoost's own error, which cannot be imported without it, is a ValueError.
    except ValueError as error:
        if sys.platform != "darwin" or "libomp" not in str(error):
            raise
        raise RefvarError(
            "XGBoost cannot be loaded. On macOS it needs the OpenMP library: run `brew install libomp`, "
            "and then try again."
        ) from error
    return xgboost


def _xgboost(task: Task) -> Floats:
    xgboost = _import_xgboost()
    columns = task.one_hot()
    on_counts = task.mode == "counts"
    settings = {
        "objective": "multi:softprob",
        "num_class": task.classes,
        "eta": 0.1,
        "max_depth": 6,
        "subsample": 1 if on_counts else XGBOOST_SUBSAMPLE,
        "seed": task.seed,
        "nthread": 1,
    }
    training = xgboost.DMatrix(columns[task.category], task.target, weight=task.weight, nthread=1)
    booster = xgboost.Booster(settings, [training])
    random = np.random.default_rng(task.seed)
    for boosting_round in range(XGBOOST_ROUNDS):
        if on_counts:
            training.set_weight(random.binomial(task.weight, XGBOOST_SUBSAMPLE))
        booster.update(training, boosting_round)
    return booster.predict(xgboost.DMatrix(columns, nthread=1))


def _catboost(task: Task) -> Floats:
    from catboost import CatBoostClassifier

    model = CatBoostClassifier(
        iterations=CATBOOST_ITERATIONS,
        learning_rate=0.03,
        # CatBoost scales its penalty by the mean weight.
        l2_leaf_reg=CATBOOST_L2 / task.weight.mean(),
        bootstrap_type="Bayesian",
        loss_function="MultiClass",
        one_hot_max_size=None if task.mode == "literal" else int(np.clip(task.codes.max() + 1, 4, 255)),
        random_seed=task.seed,
        thread_count=1,
        logging_level="Silent",
        allow_writing_files=False,
    )
    features = list(range(task.codes.shape[1]))
    model.fit(task.codes[task.category], task.target, cat_features=features, sample_weight=task.weight)
    return model.predict_proba(task.codes, thread_count=1)


PAPER_LEARNERS = ("random_forest", "xgboost", "catboost")
LEARNERS: dict[str, Callable[[Task], Floats]] = {
    "random_forest": _forest,
    "xgboost": _xgboost,
    "catboost": _catboost,
    # The other reading of "4 variables": four fifths of the columns, for four of the five features.
    "random_forest_wide": partial(_forest, split_columns=0.8),
}


def fit_predict(learner: str, codes: Integers, counts: Integers, seed: int, mode: str = "counts") -> Floats:
    """A distribution for every category, with one column for each column of `counts`.

    `codes` has a row a category and a column a feature. `counts` has a row a category, all zeros
    where the category is unseen, and a column a form. A form with no training data gets probability 0.
    """
    check_choice("training mode", mode, TRAINING_MODES)
    seen_forms = np.flatnonzero(counts.sum(axis=0))
    category, target = np.nonzero(counts[:, seen_forms])
    if len(seen_forms) == 1 or len(np.unique(codes[category], axis=0)) == 1:
        return np.tile(normalised(counts.sum(axis=0)), (len(counts), 1))

    weight = counts[:, seen_forms][category, target]
    if mode != "counts":
        order = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(weight)), weight))
        category, target, weight = category[order], target[order], np.ones(len(order), dtype=np.int64)
    predictions = np.zeros(counts.shape)
    predictions[:, seen_forms] = LEARNERS[learner](Task(codes, category, target, weight, seed, mode))
    return normalised(predictions)
