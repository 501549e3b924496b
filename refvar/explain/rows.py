"""The rows that a formula is fitted to: complete, and with numbers for values."""

import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from refvar.arguments import names_in
from refvar.db.column_types import ColumnType
from refvar.db.connection import Store
from refvar.db.forms import folded
from refvar.errors import RefvarError, check_choice
from refvar.explain.data import COUNT, NUMBER, Data, in_r_order
from refvar.explain.models.design import CONTRASTS, Cells, Coding
from refvar.explain.models.formula import Formula, Predictor
from refvar.explain.models.random_effects import group_column
from refvar.explain.notices import Notices, some_of
from refvar.explain.outcome import OUTCOME, Outcome, left_columns, with_outcome
from refvar.features.privacy import PEOPLE, features_naming_people
from refvar.files.delimited import column_name
from refvar.resources import sql_text

log = logging.getLogger("refvar")

MAX_NUMBERS_UNREMARKED = 3
PLACEHOLDER = re.compile(r"[-?._\u2013\u2014]+")
LARGEST_NUMBER = 1e15
# Beyond this spread, one unit's effect rounds to nothing in a table, and lme4 may fail.
AWKWARD_SPREAD = 1_000
DISTANCES = ("word_distance", "sentence_distance", "paragraph_distance", "clause_distance")


@dataclass(frozen=True)
class Presentation:
    """The user's wishes for the factors. The keys are as typed."""

    contrasts: str = "treatment"
    reference: Mapping[str, str] = field(default_factory=dict)
    levels: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_choice("contrasts", self.contrasts, CONTRASTS)
        if not all(isinstance(one, Mapping) for one in (self.reference, self.levels, self.labels)):
            raise RefvarError(
                "Each of reference, levels and labels is a dictionary: reference maps a factor to a value, as in "
                "{'animacy': 'other'}."
            )

    def first_values(self) -> dict[str, list[str]]:
        """For each factor, the values that come before the rest."""
        first = {column_name(name): [str(value)] for name, value in self.reference.items()}
        for name, values in self.levels.items():
            listed = names_in(values) if isinstance(values, str) else map(str, values)
            first.setdefault(column_name(name), []).extend(listed)
        return first


@dataclass(frozen=True)
class ModelRows:
    """`coded` has a column for each variable and group. `tally` has the same rows as text, with OUTCOME and COUNT."""

    data: Data
    tally: pd.DataFrame
    coded: pd.DataFrame
    coding: Coding
    outcome: Outcome
    # The rows that had something unknown.
    dropped: pd.DataFrame

    def counts(self, by: pd.DataFrame | Sequence[str], outcome: str, among: Sequence[str]) -> Cells:
        by = by if isinstance(by, pd.DataFrame) else self.coded[list(by)]
        return binomial_counts(self.data.store, by, self.tally[OUTCOME], self.tally[COUNT], outcome, among)


def binomial_counts(
    store: Store, by: pd.DataFrame, outcomes: pd.Series, counts: pd.Series, outcome: str, among: Sequence[str]
) -> Cells:
    # A user's column may be named form or n. DuckDB refuses an EXCLUDE that leaves no column.
    numbered = by.set_axis([f"_{place}" for place in range(by.shape[1])], axis=1)
    with store.registered("coded_rows", numbered.assign(every_row=np.int8(0), form=outcomes, n=counts)):
        found = store.frame(sql_text("explain/binomial_counts"), {"outcome": outcome, "forms": list(among)})
    return Cells(
        found.iloc[:, :-3].set_axis(by.columns, axis=1), found["chosen"].to_numpy(), found["total"].to_numpy()
    )


def _complete_rows(tally: pd.DataFrame, data: Data, notices: Notices) -> pd.DataFrame:
    unknown, total = tally.isna(), tally[COUNT].sum()
    by_column = {name: count for name in tally if (count := tally[COUNT][unknown[name]].sum())}
    causes = "; ".join(
        f"{name} for {count:,}" + (", which include every first mention" if name in DISTANCES else "")
        for name, count in by_column.items()
    )
    complete = tally[~unknown.any(axis=1)].reset_index(drop=True)
    if complete.empty:
        raise RefvarError(
            f"Each of the {total:,} {data.unit} of {data.name} has something unknown: {causes}. "
            "Leave that out of the formula."
        )
    if dropped := total - complete[COUNT].sum():
        notices.add(
            "dropped",
            f"{dropped:,} of {total:,} {data.unit} ({dropped / total:.0%}) were dropped, "
            f"because something is unknown: {causes}.",
        )
    for name in complete.columns.drop(COUNT):
        complete[name] = complete[name].cat.remove_unused_categories()
    return complete


def _as_numbers(column: pd.Series, source: str) -> np.ndarray:
    """NaN where it is unknown."""
    name, values = str(column.name), list(column.cat.categories)
    if other := next((value for value in values if not NUMBER.fullmatch(value)), None):
        cause = ColumnType(text_in=source, example=other, is_damaged=True).why_text(name)
        raise RefvarError(f"{cause} Correct the file, or for categories write factor({name}).")
    return np.array([*values, "nan"], dtype=float)[column.cat.codes]


def _is_number(name: str, values: list[str], formula: Formula, data: Data, notices: Notices) -> bool:
    uses = [predictor for predictor in formula.predictors if name in predictor.variables]
    is_number = any(use.needs_numbers for use in uses)
    are_ids = PEOPLE.fullmatch(name) and len(values) > 2
    if (
        not is_number
        and not are_ids
        and any(not use.wrapper for use in uses)
        and data.holds_numbers(name, values)
    ):
        is_number = True
        if data.may_be_categories(name, values):
            notices.add("number", f"{name} is read as a number. For categories, write factor({name}).")
    is_declared_factor = any(use.wrapper == "factor" for use in uses)
    if is_number and is_declared_factor:
        raise RefvarError(f"{name} is used both as a factor and as a number. Choose one, or copy the column.")
    numbers = sum(bool(NUMBER.fullmatch(value)) for value in values)
    if not (is_number or is_declared_factor) and numbers > max(MAX_NUMBERS_UNREMARKED, len(values) / 2):
        notices.add(
            "number",
            f"{name} is read as {len(values)} categories, though it has numbers: {some_of(in_r_order(values))}. "
            f"For a number, write as.numeric({name}).",
        )
    return is_number


def _check_spelling(name: str, values: list[str], notices: Notices) -> None:
    spellings = Counter(value.casefold() for value in values)
    if alike := [value for value in values if spellings[value.casefold()] > 1]:
        notices.add(
            "spelling",
            f"{name} has values that differ only in letter case, and they are kept apart: {some_of(alike)}. "
            "If they are one, correct the file.",
        )
    if (marks := list(filter(PLACEHOLDER.fullmatch, values))) and "+" not in values:
        notices.add(
            "spelling", f"{name} has {' and '.join(marks)} as a value. If that means missing, write NA."
        )


def _in_order(name: str, values: list[str], first: Sequence[str]) -> list[str]:
    found = []
    for typed in first:
        close = [value for value in values if folded(value) == folded(typed)]
        found.append(close[0] if len(close) == 1 else typed)
        check_choice(f"value of {name}", found[-1], values)
    return list(dict.fromkeys([*found, *values]))


def numbered(name: str, ids: Sequence[str], *, tells_key: bool = True) -> list[str]:
    """Stand-ins for people's ids, since the results are for publication. Only the terminal gets the key."""
    numbers = [f"#{number:0{len(str(len(ids)))}}" for number in range(1, len(ids) + 1)]
    if tells_key:
        key = "; ".join(f"{new} is {old}" for new, old in zip(numbers, ids, strict=True))
        log.warning("The results number %s: %s.", name, key)
    return numbers


def _relabelled(coding: Coding, formula: Formula, given: Mapping[str, str]) -> Coding:
    """A key is a column, a predictor such as log(x), a value, or column:value."""
    labels, values = dict(coding.labels), dict(coding.values)
    used = {name for one in formula.predictors for name in (str(one), *one.variables)}
    names = {column_name(name): name for name in sorted({*used, *formula.grouping_variables})}
    for key, label in given.items():
        owner, _, own_value = key.partition(":")
        places = [
            (name, own.index(value))
            for name, own in coding.values.items()
            for value in {key, own_value if column_name(owner) == name else key} & set(own)
        ]
        if not places:
            check_choice("column or value for --label", column_name(key), names)
            labels[names[column_name(key)]] = str(label)
        for name, place in places:
            values[name] = [*values[name][:place], str(label), *values[name][place + 1 :]]
    for own in (*values.values(), [labels.get(name, name) for name in names.values()]):
        if len(set(own) - {""}) < len(own):
            raise RefvarError(
                f"--label leaves some of these alike or empty: {some_of(own)}. It only renames."
            )
    return replace(coding, values=values, labels=labels)


def _check_defined(
    predictor: Predictor, coded: pd.DataFrame, counts: Any, data: Data, notices: Notices
) -> None:
    values = predictor.unscaled_values(coded)
    if (undefined := ~(np.abs(values) < LARGEST_NUMBER)).any():
        example = ", ".join(f"{name} is {coded[name][undefined].iloc[0]:g}" for name in predictor.variables)
        raise RefvarError(
            f"{predictor} is undefined or huge for {counts[undefined].sum():,} {data.unit}, as where {example}. "
            "Use log1p for a number that can be 0, or leave those out with --where."
        )
    if len(np.unique(values)) <= predictor.degree and predictor.wrapper == "poly":
        raise RefvarError(f"{predictor} needs over {predictor.degree} different values. Lower its degree.")
    if predictor.wrapper not in ("scale", "poly") and values.std() > AWKWARD_SPREAD:
        notices.add(
            "number", f"{predictor} is so spread out that one unit means little. Use scale() or log()."
        )


def _add_scaling(coding: Coding, predictor: Predictor, values: np.ndarray, counts: np.ndarray) -> None:
    # Sorted, so that the sums do not depend on the order of the rows.
    order = np.lexsort((counts, values))
    values, counts = values[order], counts[order]
    centre, varies = (
        np.average(values, weights=counts),
        predictor.wrapper != "centre" and values[0] < values[-1],
    )
    spread = np.sqrt(np.cov(values, fweights=counts)) if varies else 1
    coding.scalings[predictor] = float(centre), float(spread)
    if predictor.wrapper == "poly":
        powers = np.vander((values - centre) / spread, predictor.degree + 1, True)
        triangle = np.linalg.qr(powers * np.sqrt(counts)[:, None], mode="r")
        coding.polynomials[predictor] = (np.linalg.inv(triangle) * np.sign(np.diag(triangle)))[:, 1:]


def read_model_rows(data: Data, formula: Formula, wishes: Presentation, notices: Notices) -> ModelRows:
    variables = list(dict.fromkeys(name for predictor in formula.predictors for name in predictor.variables))
    left = left_columns(formula.left, data)
    if formula.left.kind != "call" and (both := set(left) & {*variables, *formula.grouping_variables}):
        raise RefvarError(f"{min(both)} is what is explained, so it cannot stand to the right of ~.")
    names = list(dict.fromkeys([*variables, *formula.grouping_variables, *left]))
    everything = data.tally(names, formula.grouping_variables, notices)
    if "entity_gender" in variables and everything["entity_gender"].isna().any():
        notices.add(
            "dropped",
            "Where only pronouns show a referent's gender, it is unknown for referents that never get one. Those are "
            "dropped, so compare the genders with each other, and do not report their rates as those of all referents.",
        )
    tally, outcome = with_outcome(_complete_rows(everything, data, notices), formula.left, data, notices)
    coded, first_values = pd.DataFrame(index=tally.index), wishes.first_values()
    coding = Coding({}, wishes.contrasts, labels=formula.spellings if data.is_file else {})
    for name in variables:
        values = in_r_order(tally[name].cat.categories)
        if _is_number(name, values, formula, data, notices):
            coded[name] = _as_numbers(tally[name], data.name)
            continue
        ordered = _in_order(name, values, first_values.get(name, ()))
        coded[name] = tally[name].cat.reorder_categories(ordered).cat.codes
        coding.alphabetical[name] = pd.Index(ordered).get_indexer(pd.Index(values)).tolist()
        if PEOPLE.fullmatch(name) or name in features_naming_people(data.store):
            ordered = numbered(name, ordered)
        _check_spelling(name, ordered, notices)
        coding.values[name] = ordered
    for name in first_values:
        check_choice("factor for --reference or --levels", name, coding.values)
    for name in formula.grouping_variables:
        coded[group_column(name)] = tally[name].cat.codes.astype(np.int32)
    for predictor in (one for one in formula.predictors if not coding.is_factor(one)):
        _check_defined(predictor, coded, tally[COUNT], data, notices)
        if predictor.wrapper in ("scale", "centre", "poly"):
            # R scales a file's column before it drops the incomplete rows.
            basis = everything if data.is_file else tally
            own = pd.DataFrame({name: _as_numbers(basis[name], data.name) for name in predictor.variables})
            numbers = predictor.unscaled_values(own)
            _add_scaling(
                coding,
                predictor,
                numbers[np.isfinite(numbers)],
                basis[COUNT].to_numpy()[np.isfinite(numbers)],
            )
    dropped = everything[everything.isna().any(axis=1)]
    return ModelRows(data, tally, coded, _relabelled(coding, formula, wishes.labels), outcome, dropped)
