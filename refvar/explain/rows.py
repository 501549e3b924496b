"""The rows that a formula is fitted to, read from a source, and the notices about what was done to them."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property

import numpy as np
import pandas as pd
import sqlglot
from sqlglot import exp

from refvar.columns import ANNOTATIONS, ATTRIBUTES, CHAIN_ATTRIBUTES, NUMBER_TYPES
from refvar.db.column_types import ColumnType, column_types
from refvar.db.connection import Store, plain_errors
from refvar.db.forms import folded
from refvar.db.sources import kind_of
from refvar.errors import RefvarError, check_choice
from refvar.explain.models.design import Cells, Coding, group_column
from refvar.explain.models.formula import INTERCEPT, Formula, Predictor, term_name
from refvar.features.definition import stored_feature_set
from refvar.features.privacy import PEOPLE, features_naming_people
from refvar.features.views import counted_live
from refvar.files.delimited import column_name
from refvar.resources import sql_text

log = logging.getLogger("refvar")

MAX_NAMED = 6

# An entity's id need be unique only within its document. The escapes keep two pairs from sharing one text.
ENTITY_IN_DOCUMENT = r"coalesce(replace(replace(document, '\', '\\'), '/', '\/') || '/', '') || entity"
NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")

# Such as 1 to 6 and `more`.
MAX_LEVELS_OF_A_SCALE = 7
MAX_NUMBERS_UNREMARKED = 3
PLACEHOLDER = re.compile(r"[-?._\u2013\u2014]+")
LARGEST_NUMBER = 1e15
# Beyond this spread, one unit's effect rounds to nothing in a table, and lme4 may fail.
AWKWARD_SPREAD = 1_000
DISTANCES = ("word_distance", "sentence_distance", "paragraph_distance")


def some_of(names: Sequence[str], separator: str = ", ") -> str:
    more = f"{separator}and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else ""
    return separator.join(names[:MAX_NAMED]) + more


@dataclass
class Notices:
    rows: list[dict[str, str | None]] = field(default_factory=list)

    def add(self, kind: str, message: str, outcome: str | None = None) -> None:
        """`outcome` names the two-way choice, unless the notice is about the whole analysis."""
        self.rows.append({"outcome": outcome, "kind": kind, "message": message})

    def lines(self) -> list[str]:
        """A message that holds for several choices is given once."""
        outcomes: dict[str, list[str]] = {}
        for row in self.rows:
            outcomes.setdefault(str(row["message"]), []).extend([row["outcome"]] if row["outcome"] else [])
        return [f"{', '.join(named)}: {message}" if named else message for message, named in outcomes.items()]


def in_r_order(values: Iterable[str]) -> list[str]:
    """Numbers by size, and words as R sorts them in English: by letter, whatever the case and accents."""
    listed = list(values)
    if all(map(NUMBER.fullmatch, listed)):
        return sorted(listed, key=lambda value: (float(value), value))

    def letters(value: str) -> str:
        decomposed = unicodedata.normalize("NFKD", value.casefold())
        return "".join(letter for letter in decomposed if not unicodedata.combining(letter))

    return sorted(listed, key=lambda value: (letters(value), value.swapcase()))


class SourceColumns:
    """What can be asked of a source under the feature set in use, among the rows that meet `where`."""

    def __init__(self, store: Store, source: str, where: str | None) -> None:
        self.store, self.source, self.where = store, source, where
        self.is_experiment = kind_of(store, source) != "corpus"
        self.unit = "answers" if self.is_experiment else "mentions"
        self.features_condition = store.value(
            "SELECT condition FROM feature_set_records WHERE name = ?", [store.feature_set]
        )
        self.feature_set = stored_feature_set(store, store.feature_set)
        self.types = column_types(store, source)
        self._further = {"form": self._form_of("fine_form")}
        if self.is_experiment:
            self._further |= {
                "slot": exp.column("id"),
                "referent": exp.column("entity"),
                "original_form": self._form_of("original_fine_form"),
            }

    @property
    def whole_condition(self) -> str | None:
        both = [condition for condition in (self.features_condition, self.where) if condition]
        return " AND ".join(f"({condition})" for condition in both) if both[1:] else next(iter(both), None)

    def _form_of(self, column: str) -> exp.Expr:
        form = exp.case(column)
        for fine_form, counted_as in self.store.rows("SELECT fine_form, form FROM form_mapping ORDER BY 1"):
            form = form.when(exp.Literal.string(fine_form), exp.Literal.string(counted_as))
        return form

    @cached_property
    def further_columns(self) -> dict[str, bool]:
        """The source's own columns and annotation, each with whether it varies within a slot."""
        return dict(self.store.rows(sql_text("explain/further_columns"), {"source": self.source}))

    def is_users_column(self, name: str) -> bool:
        ours = (*ATTRIBUTES, "participant", *(column.name for column in ANNOTATIONS))
        is_hidden = name in self.types and name in ATTRIBUTES
        return (is_hidden or name not in ours) and name not in (*self._further, *self.feature_set.features)

    def _check_has(self, name: str) -> None:
        if self.is_users_column(name) and name not in self.further_columns:
            known = sorted(
                {*self.further_columns, *self.feature_set.features, *CHAIN_ATTRIBUTES, *self._further}
            )
            close = get_close_matches(name, [*known, *ATTRIBUTES], n=1)
            hint = f"Did you mean {close[0]}?" if close else f"Among its columns are: {', '.join(known)}."
            raise RefvarError(f"{self.source} has no column {name!r}. {hint}")

    def expressions(self, names: list[str]) -> dict[str, exp.Expr]:
        """A name means the feature of that name if there is one, or else the column."""
        for name in names:
            self._check_has(name)
        entity = sqlglot.parse_one(ENTITY_IN_DOCUMENT, read="duckdb")
        nested = dict.fromkeys(("entity", "referent") if self.is_experiment else ("entity",), entity)
        own = self._further | self.feature_set.features | nested
        columns: list[exp.Expr] = [exp.column(name, quoted=True) for name in names if name not in own]
        others = iter(self.feature_set.resolved(self.store, self.source, columns, own))
        return {name: own[name] if name in own else next(others) for name in names}

    def tally(self, expressions: Mapping[str, exp.Expr]) -> pd.DataFrame:
        """A categorical column of text for each expression; then `form` and `n`."""
        condition: exp.Expr = exp.column("source").eq(self.source)
        if self.where:
            condition = exp.and_(
                condition, self.feature_set.condition(self.store, self.source, self.where, self._further)
            )
        # Numbered names cannot hide a column of the views. A set needs one feature at least.
        texts = [*(exp.cast(value, "TEXT") for value in expressions.values()), exp.column("unit")]
        features = replace(self.feature_set, features={f"_{place}": text for place, text in enumerate(texts)})
        query = counted_live(sql_text("explain/kept_tallies"), features, condition)
        with plain_errors():
            found = self.store.connection.sql(query).to_arrow_table()
        if not found.num_rows:
            cause = (
                f"No kept row of {self.source} meets {self.where}"
                if self.where
                else f"{self.source} has nothing kept"
            )
            raise RefvarError(f"{cause}, so there is nothing to explain.")
        found = found.drop_columns(f"_{len(expressions)}").rename_columns([*expressions, "form", "n"])
        return found.to_pandas(strings_to_categorical=True)

    def known_tally(self, expressions: Mapping[str, exp.Expr]) -> pd.DataFrame:
        """As `tally`, with the values in order, and unknown as missing."""
        tally = self.tally(expressions)
        for name in expressions:
            tally[name] = tally[name].cat.set_categories(
                sorted(set(tally[name].cat.categories) - {"unknown"})
            )
        return tally


@dataclass(frozen=True)
class ModelRows:
    """`coded` has a column for each variable and group, then `form` and `n`. `tally` has the same rows as text."""

    store: Store
    tally: pd.DataFrame
    coded: pd.DataFrame
    coding: Coding
    # The counts of the rows that had something unknown, each under its form.
    dropped: pd.Series

    def counts(self, by: Sequence[str], outcome: str, forms: Sequence[str]) -> Cells:
        return binomial_counts(self.store, self.coded[[*by, "form", "n"]], outcome, forms)


def binomial_counts(store: Store, coded: pd.DataFrame, outcome: str, forms: Sequence[str]) -> Cells:
    # DuckDB refuses an EXCLUDE that leaves no column.
    with store.registered("coded_rows", coded.assign(**{"every row": np.int8(0)})):
        found = store.frame(sql_text("explain/binomial_counts"), {"outcome": outcome, "forms": list(forms)})
    return Cells(found.iloc[:, :-3], found.iloc[:, -2].to_numpy(), found.iloc[:, -1].to_numpy())


def _complete_rows(tally: pd.DataFrame, columns: SourceColumns, notices: Notices) -> pd.DataFrame:
    unknown, total = tally.isna(), tally["n"].sum()
    by_column = {name: count for name in tally if (count := tally["n"][unknown[name]].sum())}
    causes = "; ".join(
        f"{name} for {count:,}" + (", which include every first mention" if name in DISTANCES else "")
        for name, count in by_column.items()
    )
    complete = tally[~unknown.any(axis=1)].reset_index(drop=True)
    if complete.empty:
        raise RefvarError(
            f"Each of the {total:,} {columns.unit} of {columns.source} has something unknown: {causes}. "
            "Leave that out of the formula."
        )
    if dropped := total - complete["n"].sum():
        notices.add(
            "dropped",
            f"{dropped:,} of {total:,} {columns.unit} ({dropped / total:.0%}) were dropped, "
            f"because something is unknown: {causes}.",
        )
    for name in complete.columns.drop("n"):
        complete[name] = complete[name].cat.remove_unused_categories()
    return complete


def _check_numbers(name: str, values: list[str], source: str) -> None:
    if other := next((value for value in values if not NUMBER.fullmatch(value)), None):
        cause = ColumnType(text_in=source, example=other, is_damaged=True).why_text(name)
        raise RefvarError(f"{cause} Correct the file, or for categories write factor({name}).")


def _holds_numbers(name: str, values: list[str], columns: SourceColumns) -> bool:
    """A column of numbers with a slip in it counts too, so that the slip is reported."""
    if name in columns.feature_set.features:
        return False
    own = columns.types.get(name, ColumnType())
    has_a_slip = own.is_damaged and (len(values) > MAX_LEVELS_OF_A_SCALE or "," in str(own.example))
    return own.is_number or has_a_slip if columns.is_users_column(name) else name in NUMBER_TYPES


def _is_number(
    name: str, values: list[str], formula: Formula, columns: SourceColumns, notices: Notices
) -> bool:
    uses = [predictor for predictor in formula.predictors if name in predictor.variables]
    is_number = any(use.needs_numbers for use in uses)
    if not is_number and any(not use.wrapper for use in uses) and _holds_numbers(name, values, columns):
        is_number = True
        if columns.is_users_column(name):
            notices.add("number", f"{name} is read as a number. For categories, write factor({name}).")
    is_declared_factor = any(use.wrapper == "factor" for use in uses)
    if is_number and is_declared_factor:
        raise RefvarError(f"The formula uses {name} both as a factor and as a number. Choose one.")
    numbers = sum(bool(NUMBER.fullmatch(value)) for value in values)
    if not (is_number or is_declared_factor) and numbers > max(MAX_NUMBERS_UNREMARKED, len(values) / 2):
        notices.add(
            "number",
            f"{name} is read as {len(values)} categories, though it has numbers: {some_of(in_r_order(values))}. "
            f"For a number, write as.numeric({name}).",
        )
    return is_number


def _factor_values(name: str, values: list[str], reference: str | None, notices: Notices) -> list[str]:
    values = in_r_order(values)
    spellings = Counter(value.casefold() for value in values)
    if alike := [value for value in values if spellings[value.casefold()] > 1]:
        notices.add(
            "spelling",
            f"{name} has values that differ only in letter case, and they are kept apart: {some_of(alike)}. "
            f"Correct the file, or join them with the feature 'lower({name}) AS {name}'.",
        )
    if (marks := list(filter(PLACEHOLDER.fullmatch, values))) and "+" not in values:
        notices.add(
            "spelling", f"{name} has {' and '.join(marks)} as a value. If that means missing, write NA."
        )
    if reference is None:
        return values
    close = [value for value in values if folded(value) == folded(reference)]
    first = close[0] if len(close) == 1 else reference
    check_choice(f"value of {name}", first, values)
    return [first, *(value for value in values if value != first)]


def _numbered(name: str, tally: pd.DataFrame, references: dict[str, str]) -> tuple[list[str], dict[str, str]]:
    """Replaces people's ids in `tally`, since the results are for publication. Only the terminal gets the key."""
    ids = _factor_values(name, list(tally[name].cat.categories), references.get(name), Notices())
    numbers = {one: f"#{number:0{len(str(len(ids)))}}" for number, one in enumerate(ids, 1)}
    tally[name] = tally[name].cat.rename_categories(numbers)
    log.warning(
        "The results number %s: %s.", name, "; ".join(f"{new} is {old}" for old, new in numbers.items())
    )
    return list(numbers.values()), references | {name: numbers[ids[0]]}


def _scalings(
    predictors: list[Predictor], coded: pd.DataFrame, columns: SourceColumns, notices: Notices
) -> dict[Predictor, tuple[float, float]]:
    scalings: dict[Predictor, tuple[float, float]] = {}
    counts = coded["n"].to_numpy()
    for predictor in predictors:
        values = predictor.unscaled_values(coded)
        if (undefined := ~(np.abs(values) < LARGEST_NUMBER)).any():
            example = ", ".join(
                f"{name} is {coded[name][undefined].iloc[0]:g}" for name in predictor.variables
            )
            raise RefvarError(
                f"{predictor} is undefined or huge for {counts[undefined].sum():,} {columns.unit}, as where {example}. "
                "Use log1p for a number that can be 0, or leave those out with --where."
            )
        if predictor.wrapper != "scale" and values.std() > AWKWARD_SPREAD:
            notices.add(
                "number", f"{predictor} is so spread out that one unit means little. Use scale() or log()."
            )
        if predictor.wrapper:
            # Sorted, so that the sums do not depend on the order of the rows.
            order = np.lexsort((counts, values))
            centre = np.average(values[order], weights=counts[order])
            varies = predictor.wrapper == "scale" and values.min() < values.max()
            spread = np.sqrt(np.cov(values[order], fweights=counts[order])) if varies else 1
            scalings[predictor] = float(centre), float(spread)
    return scalings


def _check_slopes(formula: Formula, coding: Coding) -> None:
    for random in formula.random:
        if INTERCEPT not in random.terms and any(
            coding.is_factor(one) for term in random.terms for one in term
        ):
            slopes = " + ".join(map(term_name, random.terms))
            raise RefvarError(
                "A factor's slopes without an intercept are correlated effects in lme4, which are not supported. "
                f"Write (1 + {slopes} || {':'.join(random.grouping)})."
            )


def read_model_rows(
    columns: SourceColumns, formula: Formula, reference: Mapping[str, str], contrasts: str, notices: Notices
) -> ModelRows:
    variables = list(dict.fromkeys(name for predictor in formula.predictors for name in predictor.variables))
    names = list(dict.fromkeys([*variables, *formula.grouping_variables]))
    if {"form", "n"}.intersection(names):
        raise RefvarError("form and n are what is counted, so they cannot stand to the right of ~.")
    everything = columns.known_tally(columns.expressions(names))
    tally = _complete_rows(everything, columns, notices)
    references = {column_name(name): str(value) for name, value in reference.items()}
    coded: dict[str, np.ndarray] = {}
    factors: dict[str, list[str]] = {}
    people = features_naming_people(columns.store)
    for name in variables:
        values = list(tally[name].cat.categories)
        if _is_number(name, values, formula, columns, notices):
            _check_numbers(name, values, columns.source)
            coded[name] = np.array(values, dtype=float)[tally[name].cat.codes]
        else:
            if PEOPLE.fullmatch(name) or name in people:
                values, references = _numbered(name, tally, references)
            factors[name] = _factor_values(name, values, references.get(name), notices)
            coded[name] = tally[name].cat.reorder_categories(factors[name]).cat.codes.to_numpy()
    for name in references:
        check_choice("factor for --reference", name, factors)
    coded |= {
        group_column(name): tally[name].cat.codes.to_numpy(np.int32) for name in formula.grouping_variables
    }
    rows = pd.DataFrame(coded | {"form": tally["form"], "n": tally["n"]})
    numbers = [predictor for predictor in formula.predictors if predictor.variables[0] not in factors]
    coding = Coding(factors, contrasts, _scalings(numbers, rows, columns, notices))
    _check_slopes(formula, coding)
    incomplete = everything[everything.isna().any(axis=1)]
    return ModelRows(columns.store, tally, rows, coding, incomplete.set_index("form")["n"])
