"""Reads a table of predictions: probabilities in a column a form or in long form, or sampled labels or strings."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from refvar.columns import ATTRIBUTES, FEATURES
from refvar.db.forms import folded, own_labels
from refvar.db.table_rules import (
    COUNT_LIKE,
    PREDICTOR_COLUMNS,
    PROBABILITY_COLUMNS,
    refuse_weighted_strings,
)
from refvar.errors import InputError
from refvar.evaluate.answers import unverified_share, wording_match
from refvar.evaluate.target import (
    SHOWN,
    Scored,
    Target,
    missing_keys_problem,
    rows_or_nan,
    score_samples,
    some,
)
from refvar.files.formats import without_formula_guard
from refvar.files.tables import TableFile
from refvar.labels.texts import Texts, labels_in_gaps
from refvar.maths.clusters import pooled
from refvar.maths.divergence import Floats, Integers

log = logging.getLogger("refvar")

LABEL_COLUMNS = ("form", "prediction", "predicted", "predicted_form", "pred", "label")
# The column, or the DataFrame's attribute, that says what a predictor was given.
SAW = "saw"
TEXT = "text"
HEADINGS = ("slot", "mention", "category", TEXT, *LABEL_COLUMNS, *PROBABILITY_COLUMNS, *FEATURES)
PROBABILITY_PREFIX = re.compile(r"^(p|prob|proba|probability|pred|predicted)_")

# Enough for probabilities that were rounded to two decimals.
SUM_TOLERANCE = 0.02
NOT_KNOWN = "not known"


@dataclass(frozen=True)
class Layout:
    """Either `by_form` maps columns of probabilities to their form, or `label` names a column of forms or is TEXT."""

    keys: list[str]
    by_form: dict[str, str]
    label: str | None = None
    weight: str | None = None


def _keys(name: str, columns: list[str], target: Target) -> list[str]:
    ids = ("slot", "mention", "category") if target.is_experiment else ("mention", "slot", "category")
    described = dict.fromkeys(
        [*target.features, *(a for a in (*ATTRIBUTES, "original_form") if a in target.keys)]
    )
    keys = [key for key in ids if key in columns][:1] or [key for key in described if key in columns]
    if not keys:
        raise InputError(
            f"{name}: it needs a column slot or mention, or features: {', '.join(target.features)}."
        )
    return keys


def _long_layout(name: str, rows: pd.DataFrame, keys: list[str]) -> Layout:
    labels = [column for column in LABEL_COLUMNS if column in rows]
    if len(labels) > 1:
        raise InputError(f"{name}: both {labels[0]} and {labels[1]} could be the prediction. Keep one.")
    if not labels and TEXT not in rows:
        raise InputError(
            f"{name}: it needs a column of probabilities for each form, a column form or a column text."
        )
    if not labels:
        refuse_weighted_strings(name, list(rows))
    elif TEXT in rows:
        log.warning(
            "%s: scoring the labels in %s. To have its text labelled, remove that column.", name, labels[0]
        )
    labels = labels or [TEXT]
    weight = next((column for column in (*PROBABILITY_COLUMNS, "n") if column in rows), None)
    if rows.duplicated(keys).any():
        # The rows of a key are about to be pooled, so a column that weights or separates them must not be ignored.
        for column in rows.columns.difference([*keys, *labels]):
            if column in PREDICTOR_COLUMNS and rows[column].nunique() > 1:
                raise InputError(f"{name}: it holds more than one {column}. Give each a file of its own.")
            is_weight = (
                column in (*COUNT_LIKE, "score") or rows[column].str.fullmatch(r"0?[.,]\d+").mean() > 0.5
            )
            if is_weight and not weight and rows[column].nunique() > 1:
                raise InputError(
                    f"{name}: name the column {column} p for probabilities or n for counts, or remove it."
                )
    return Layout(keys, {}, labels[0], weight)


def find_layout(name: str, rows: pd.DataFrame, target: Target, form_of: Mapping[str, str | None]) -> Layout:
    columns = list(rows.columns)
    keys = _keys(name, columns, target)
    plain = {
        column: column if column in form_of else PROBABILITY_PREFIX.sub("", column)
        for column in columns
        if column not in keys
    }
    by_form = {
        column: form
        for column, word in plain.items()
        if (len(word) > 1 or word in target.forms) and (form := form_of.get(word))
    }
    if by_form:
        if missing := [form for form in target.forms if form not in by_form.values()]:
            raise InputError(f"{name}: no column {', '.join(missing)}. Give every form a column.")
        layout = Layout(keys, by_form)
    else:
        layout = _long_layout(name, rows, keys)
    used = [*layout.by_form, *filter(None, (layout.label, layout.weight))]
    if ignored := [
        column for column in columns if column not in (*keys, *used, SAW, *[TEXT] * bool(layout.label))
    ]:
        log.warning(
            "%s: scoring %s by %s; not using %s.", name, *(", ".join(part) for part in (used, keys, ignored))
        )
    return layout


def form_labels(target: Target) -> dict[str, str | None]:
    """Each accepted label's form, or None if it has none in this inventory."""
    labels = target.store.rows("SELECT label, form FROM form_labels LEFT JOIN form_mapping USING (fine_form)")
    own = target.store.rows("SELECT fine_form, form FROM form_mapping")
    return (
        dict.fromkeys(own_labels(target.store))
        | dict(labels)
        | dict(own)
        | {form: form for form in target.forms}
    )


class PredictionTable:
    def __init__(self, table: TableFile, target: Target) -> None:
        self.table, self.target, self.rows = table, target, table.frame()
        self.problems: list[str] = []
        # For each key, the number of sampled answers that were unacceptable. None for probabilities.
        self.unacceptable: Floats | None = None
        self.wording_match: Floats | None = None
        self.unverified = np.nan
        if self.rows.empty:
            raise InputError(f"{table.name}: there are no rows below the header.")
        self.form_of = form_labels(target)
        self.layout = find_layout(table.name, self.rows, target, self.form_of)
        self.key_columns = self.layout.keys
        self.key, self.keys = pd.factorize(self._joined(self.rows, self.key_columns))

    def _joined(self, rows: pd.DataFrame, columns: list[str]) -> pd.Series:
        spellings = self.target.store.rows("SELECT feature, label, value FROM feature_labels")
        parts = []
        for name in columns:
            text = rows[name].astype("string").fillna("").map(without_formula_guard)
            if name in FEATURES:
                text = text.map(folded).replace({label: value for f, label, value in spellings if f == name})
            elif name in self.target.features:
                text = text.replace(
                    {spelling: spelling.lower() for spelling in ("True", "TRUE", "False", "FALSE")}
                )
            parts.append(text)
        return parts[0].str.cat(parts[1:], sep=" / ") if parts[1:] else parts[0]

    def _complain(self, wrong: np.ndarray, causes: pd.Series | str) -> None:
        numbers = self.rows.index[wrong]
        for number in numbers[:SHOWN]:
            self.problems.append(
                f"{self.table.locate(number)}: {causes if isinstance(causes, str) else causes[number]}."
            )
        if len(numbers) > SHOWN:
            self.problems.append(f"{self.table.name}: {len(numbers) - SHOWN} more rows like that.")

    def _numbers(self, column: str) -> Floats:
        text = self.rows[column].str.replace(",", ".")
        values = pd.to_numeric(text.str.removesuffix("%"), errors="coerce").to_numpy(float)
        values = values / np.where(text.str.endswith("%"), 100, 1)
        wrong = ~np.isfinite(values) | (values < 0)
        if column == "n":
            wrong |= ~text.str.fullmatch(r"\d+(\.0)?").to_numpy(bool)
        self._complain(
            wrong,
            column
            + " is '"
            + self.rows[column]
            + f"', which is no {'count' if column == 'n' else 'probability'}",
        )
        return np.where(wrong, np.nan, values)

    def _refuse_repeats(self, cell: Integers) -> None:
        repeated = pd.Index(cell).duplicated()
        self._complain(repeated, "a duplicate row for " + pd.Series(self.keys[self.key], self.rows.index))

    def _check_sums(self, p: Floats) -> None:
        totals = pd.Series(p.sum(axis=1)[self.key], self.rows.index)
        wrong = ((totals - 1).abs() > SUM_TOLERANCE).to_numpy() & ~pd.Index(self.key).duplicated()
        self._complain(
            wrong, "not a distribution: the probabilities sum to " + totals.round(4).astype(str) + ", not 1"
        )

    def _wide(self) -> Floats:
        self._refuse_repeats(self.key)
        p = np.zeros((len(self.keys), len(self.target.forms)))
        for column, form in self.layout.by_form.items():
            p[self.key, self.target.forms.index(form)] += self._numbers(column)
        self._check_sums(p)
        return p

    @cached_property
    def _strings(self) -> pd.DataFrame | None:
        """The slot and text of each row that is about a slot of the target."""
        if (
            TEXT not in self.rows
            or not self.target.is_experiment
            or self.key_columns[0] not in ("slot", "mention")
        ):
            return None
        slot_of = dict(zip(self._target_keys, self.target.keys["slot"], strict=True))
        slots = pd.Series(self.keys[self.key], self.rows.index).map(slot_of)
        return pd.DataFrame({"slot": slots, "text": self.rows[TEXT].map(without_formula_guard)}).dropna(
            subset="slot"
        )

    def _labels(self, column: str) -> pd.Series:
        if column != TEXT:
            return self.rows[column].map(folded)
        if self._strings is None:
            raise InputError(
                f"{self.table.name}: strings are labelled in their gaps, so they need an experiment's slot."
            )
        store = self.target.store
        labels = labels_in_gaps(store, Texts.of_experiment(store, self.target.source), self._strings)
        # The rows of other slots are reported by their keys, and never scored.
        found = pd.Series(labels, self._strings.index, dtype=object)
        return found.reindex(self.rows.index, fill_value=self.target.forms[0]).map(folded)

    def _long(self, label_column: str) -> Floats:
        known, forms, labels = self.form_of, self.target.forms, self._labels(label_column)
        unknown = ~labels.isin(list(known)).to_numpy()
        self._complain(
            unknown,
            "unknown form '"
            + self.rows[label_column]
            + f"'. Accepted: {', '.join(forms)}; or wordings in a column text",
        )
        column = pd.Index(forms).get_indexer(pd.Index(labels.map(known)))
        weighted = self.layout.weight
        weights = self._numbers(weighted) if weighted else np.ones(len(labels))
        if self._strings is not None:
            answers = self._strings.assign(
                n=pd.Series(weights, self.rows.index), is_kept=pd.Series(column >= 0, self.rows.index)
            )
            self.wording_match = wording_match(self.target, answers)
            self.unverified = unverified_share(self.target, answers)
        p = pooled((column[:, None] == np.arange(len(forms))) * weights[:, None], self.key, len(self.keys))
        if weighted in PROBABILITY_COLUMNS:
            self._refuse_repeats(self.key * len(labels) + pd.factorize(labels)[0])
            self._check_sums(p)
        else:
            flags = self.target.store.column("SELECT label FROM form_labels WHERE excluded = 'unacceptable'")
            is_flagged = labels.isin(flags).to_numpy() & (column < 0)
            self.unacceptable = pooled(is_flagged * weights, self.key, len(self.keys))
        if formless := int(((column < 0) & ~unknown).sum()):
            log.warning(
                "%s: %d labels are unacceptable, or no form of this inventory, and are not counted.",
                self.table.name,
                formless,
            )
        return p

    @cached_property
    def _target_keys(self) -> pd.Series:
        keys, first = self.target.keys, self.key_columns[0]
        if first in ("slot", "mention") and (first not in keys or keys[first].isna().all()):
            first = "slot" if self.target.is_experiment else "mention"
            if keys[first].isna().all():
                raise InputError(
                    f"{self.target.source} is a tally with no mention ids. Key the rows by features."
                )
        return self._joined(keys, [first, *self.key_columns[1:]])

    def _report_unused(self, unused: pd.Index, partial: bool) -> None:
        name, source = self.table.name, self.target.source
        if self.key_columns[0] in ("slot", "mention"):
            query = "SELECT id FROM contexts WHERE source IN (?, ?)"
            exist = unused.isin(self.target.store.column(query, [source, self.target.corpus]))
            unknown, unused = unused[~exist], unused[exist]
            if len(unknown):
                message = (
                    f"{name}: {len(unknown)} unknown keys, which {source} does not have: {some(unknown)}."
                )
                log.warning(message) if partial else self.problems.append(
                    f"{message} --partial ignores them."
                )
        if len(unused):
            log.warning(
                "%s: %s has nothing to score for %d keys: %s.", name, source, len(unused), some(unused)
            )

    def _saw(self) -> str:
        said = list(self.rows[SAW].unique()) if SAW in self.rows else []
        return said[0] if len(said) == 1 and said[0] else NOT_KNOWN

    def scored(self, name: str, partial: bool) -> Scored:
        p = self._long(self.layout.label) if self.layout.label else self._wide()
        has_answer = p.sum(axis=1) != 0
        if self.unacceptable is not None:
            has_answer |= self.unacceptable > 0
        key_of_unit = self.keys.get_indexer(pd.Index(self._target_keys))
        rows = np.where(has_answer[key_of_unit], key_of_unit, -1)
        self._report_unused(self.keys[~self.keys.isin(self._target_keys)], partial)
        self.problems += missing_keys_problem(self.table.name, self._target_keys, rows < 0, partial)
        if self.problems:
            raise InputError(self.problems)
        if self.unacceptable is None:
            scored = self.target.scored(name, self._saw(), rows_or_nan(p, rows))
        else:
            flagged = np.where(rows < 0, 0, self.unacceptable[rows])
            scored = score_samples(name, self._saw(), rows_or_nan(p, rows), flagged, self.target)
        return replace(scored, wording_match=self.wording_match, unverified=self.unverified)
