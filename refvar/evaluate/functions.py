"""Scores a plain function, which gets the slots as one DataFrame and returns their probabilities."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from refvar.errors import RefvarError
from refvar.evaluate.target import Target
from refvar.files.tables import in_memory

SHAPES = "a table or dictionary with a column for each form, or an array with a row for each"


def _as_frame(returned: Any, index: pd.Index, forms: list[str]) -> pd.DataFrame:
    if isinstance(returned, Mapping):
        has_own_index = any(isinstance(column, pd.Series) for column in returned.values())
        return pd.DataFrame(returned, index=None if has_own_index else index)
    if isinstance(returned, pd.Series):
        raise TypeError("one column cannot hold a probability for each form")
    if (table := in_memory(returned)) is not None:
        return table if isinstance(table, pd.DataFrame) else table.to_pandas()
    if len(returned) and isinstance(returned[0], Mapping):
        return pd.DataFrame(list(returned)).fillna(0)
    return pd.DataFrame(np.asarray(returned, dtype=float), columns=forms)


def predictions_of(name: str, function: Callable[[pd.DataFrame], Any], target: Target) -> pd.DataFrame:
    """What the function returns, as a table of predictions with a key."""
    key = "slot" if target.is_experiment else "category" if target.keys["mention"].isna().any() else "mention"
    inputs = target.inputs.drop_duplicates(key).reset_index(drop=True)
    try:
        returned = function(inputs.copy())
    except Exception as error:
        raise RefvarError(
            f"The function {name} gets all the {target.unit} as one DataFrame, and failed with {error!r}."
        ) from error
    try:
        table = _as_frame(returned, inputs.index, target.forms)
    except (TypeError, ValueError, LookupError) as error:
        raise RefvarError(
            f"The function {name} must return {SHAPES} of the {len(inputs)} {target.unit}, in the order "
            f"{', '.join(target.forms)}. It returned a {type(returned).__name__}: {error}"
        ) from error
    if {key, "mention"} & {*table.columns, *table.index.names}:
        return table
    if len(table) != len(inputs):
        raise RefvarError(
            f"The function {name} returned {len(table)} rows for {len(inputs)}. Return one for each, or a column {key}."
        )
    # A function that sorts or groups the rows keeps their index.
    keeps_index = set(table.index) == set(inputs.index)
    return table.assign(**{key: inputs[key] if keeps_index else inputs[key].to_numpy()})
