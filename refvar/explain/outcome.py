"""The two-way choices that the left side of a formula stands for."""

import operator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import gammaln

from refvar.errors import RefvarError, check_choice
from refvar.explain.data import COUNT, NUMBER, Data, in_r_order
from refvar.explain.models.formula import TRUTH_VALUES, computed
from refvar.explain.models.syntax import COMPARISONS, Node
from refvar.explain.notices import MAX_NAMED, Notices, some_of

OUTCOME = "row outcome"
EVERY_FORM, THE_REST = "form", "the rest"
OPERATORS = dict(
    zip(
        COMPARISONS,
        (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge),
        strict=True,
    )
)
MAX_COUNT = 1e15


@dataclass(frozen=True)
class Outcome:
    # Each choice's outcome, and what it is set against.
    choices: list[tuple[str, list[str]]]
    # With cbind, R's likelihood has the binomial coefficients, and its BIC counts rows and not trials.
    log_orderings: float = 0
    counted_rows: int = 0
    is_sequence: bool = False

    @property
    def shown(self) -> list[str]:
        """Those whose probabilities are worth a plot."""
        first, others = self.choices[0]
        return [first, *others] if self.is_sequence else [first]


def _names_a_form(left: Node, data: Data) -> bool:
    return left.kind == "name" and left.text in data.forms() and not (data.is_file and data.has(left.text))


def left_columns(left: Node, data: Data) -> list[str]:
    if _names_a_form(left, data):
        return [EVERY_FORM]
    if left.kind == "name" and not data.is_file and not data.has(left.text):
        raise RefvarError(
            f"The left side of the formula is {left.text!r}. It must be one of {', '.join(sorted(data.forms()))}, or "
            f"{EVERY_FORM} for all of them, or a column with two values. For other forms, see `refvar features add`."
        )
    return left.names()


def _of_forms(left: str, found: set[str], forms: list[str], notices: Notices) -> Outcome:
    present = [form for form in forms if form in found]
    if len(present) < 2 or left not in (*present, EVERY_FORM):
        raise RefvarError(
            f"These rows have only the form{'s' * (len(present) > 1)} {', '.join(present)}, so there is no choice "
            f"of {left} to explain."
        )
    if left != EVERY_FORM:
        return Outcome([(left, [form for form in present if form != left])])
    if absent := [form for form in forms if form not in found]:
        notices.add(
            "left_out", f"These rows have no {' and no '.join(absent)}, so that is no part of the choice."
        )
    return Outcome(
        [(form, present[place + 1 :]) for place, form in enumerate(present[:-1])], is_sequence=True
    )


def _label(name: str, value: str) -> str:
    """A value such as 1 or TRUE says nothing without its column."""
    return f"{name} = {value}" if NUMBER.fullmatch(value) or value.upper() in TRUTH_VALUES else value


def _of_two_values(column: pd.Series) -> tuple[pd.Series, Outcome]:
    name, values = str(column.name), in_r_order(column.cat.categories)
    if len(values) != 2:
        advice = f'Write {name} == "{values[-1]}" to set one against the rest, or cbind(yes, no) for counts.'
        raise RefvarError(
            f"The left side needs two values, and in these rows {name} has {len(values)}: {some_of(values)}. "
            + advice * (len(values) > 2)
        )
    labels = {value: _label(name, value) for value in values}
    return column.cat.rename_categories(labels), Outcome([(labels[values[1]], [labels[values[0]]])])


def _numbers(column: pd.Series, left: Node) -> pd.Series:
    if other := next((value for value in column.cat.categories if not NUMBER.fullmatch(value)), None):
        raise RefvarError(f"{left} needs numbers, and {column.name} has {other!r}.")
    return column.astype(str).astype(float)


def _of_comparison(column: pd.Series, left: Node) -> tuple[pd.Series, Outcome]:
    name, written, values = str(column.name), left.parts[1].text, in_r_order(column.cat.categories)
    if NUMBER.fullmatch(written):
        holds = OPERATORS[left.text](_numbers(column, left), float(written))
    else:
        value = written if written in TRUTH_VALUES else written[1:-1]
        value = value.lower() if value in TRUTH_VALUES and value not in values else value
        check_choice(f"value of {name}", value, values)
        holds = OPERATORS[left.text](column, value)
    sides = [[_label(name, value) for value in in_r_order(column[side].unique())] for side in (holds, ~holds)]
    if not all(sides):
        raise RefvarError(
            f"{left} holds in {'all' if sides[0] else 'none'} of these rows, so there is no choice to explain."
        )
    label = sides[0][0] if len(sides[0]) == 1 else str(left)
    rest = ", ".join(sides[1]) if len(sides[1]) <= MAX_NAMED else THE_REST
    return holds.map({True: label, False: rest}).astype("category"), Outcome([(label, [rest])])


def _of_counts(tally: pd.DataFrame, left: Node) -> tuple[pd.DataFrame, Outcome]:
    numbers = pd.DataFrame({name: _numbers(tally[name], left) for name in left.names()})
    yes, no = (np.broadcast_to(computed(part, numbers), len(tally)) for part in left.parts)
    labels, repeats = list(map(str, left.parts)), tally[COUNT].to_numpy()
    for label, counts in zip(labels, (yes, no), strict=True):
        if (wrong := ~((counts >= 0) & (counts < MAX_COUNT) & (counts == counts.round()))).any():
            raise RefvarError(f"{left} needs counts, and {label} is {counts[wrong][0]:g} in a row.")
        if not counts.any() or labels[0] == labels[1]:
            raise RefvarError(f"{left} needs two different columns of counts, each above 0 in some row.")
    rows = pd.concat(
        tally.assign(**{OUTCOME: label, COUNT: repeats * counts.astype(np.int64)})
        for label, counts in zip(labels, (yes, no), strict=True)
    )
    rows = rows[rows[COUNT] > 0].reset_index(drop=True).astype({OUTCOME: "category"})
    return rows, Outcome(
        [(labels[0], labels[1:])],
        float(repeats @ (gammaln(yes + no + 1) - gammaln(yes + 1) - gammaln(no + 1))),
        int(repeats.sum()),
    )


def with_outcome(
    tally: pd.DataFrame, left: Node, data: Data, notices: Notices
) -> tuple[pd.DataFrame, Outcome]:
    """The tally with the column OUTCOME."""
    if left.kind == "call":
        return _of_counts(tally, left)
    if data.is_file and data.has("n") and "n" not in tally:
        notices.add(
            "number", "Each row counts once, as in R. If n holds counts, load the file or use cbind(yes, no)."
        )
    column = tally[left_columns(left, data)[0]]
    found = set(column.cat.categories)
    is_every_form = left.text == EVERY_FORM and data.forms() and not (data.is_file and len(found) == 2)
    if left.kind == "operator":
        column, outcome = _of_comparison(column, left)
    elif is_every_form or _names_a_form(left, data):
        outcome = _of_forms(left.text, found, data.forms(), notices)
    else:
        column, outcome = _of_two_values(column)
    return tally.assign(**{OUTCOME: column}), outcome
