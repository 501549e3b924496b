"""The columns of a source that an analysis can name, and their counts."""

from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property

import pandas as pd
import sqlglot
from sqlglot import exp

from refvar.columns import ANNOTATIONS, ATTRIBUTES, CHAIN_ATTRIBUTES, MEASURES, NUMBER_TYPES
from refvar.db.column_types import ColumnType, column_types
from refvar.db.connection import Store, plain_errors
from refvar.db.sources import kind_of
from refvar.errors import RefvarError
from refvar.features.definition import parse_expressions, stored_feature_set
from refvar.features.expressions import as_text
from refvar.features.views import counted_live
from refvar.features.windows import IN_WINDOWS
from refvar.resources import sql_text

# An entity's id need be unique only within its document. The escapes keep two pairs from sharing one text.
ENTITY_IN_DOCUMENT = r"coalesce(replace(replace(document, '\', '\\'), '/', '\/') || '/', '') || entity"
# Such as 1 to 6 and `more`.
MAX_LEVELS_OF_A_SCALE = 7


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
        return dict(self.store.rows(sql_text("features/further_columns"), {"source": self.source}))

    def is_users_column(self, name: str) -> bool:
        ours = (*ATTRIBUTES, "participant", *(column.name for column in ANNOTATIONS))
        is_hidden = name in self.types and name in ATTRIBUTES
        return (is_hidden or name not in ours) and name not in (*self._further, *self.feature_set.features)

    def has(self, name: str) -> bool:
        is_measure = name in (column.name for column in MEASURES)
        return is_measure or not self.is_users_column(name) or name in self.further_columns

    def holds_numbers(self, name: str, values: list[str]) -> bool:
        """A column of numbers with a slip in it counts too, so that the slip is reported."""
        if name in self.feature_set.features:
            return False
        own = self.types.get(name, ColumnType())
        has_a_slip = own.is_damaged and (len(values) > MAX_LEVELS_OF_A_SCALE or "," in str(own.example))
        return own.is_number or has_a_slip if self.is_users_column(name) else name in NUMBER_TYPES

    def _check_has(self, name: str) -> None:
        if not self.has(name):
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

    def written(self, text: str, limit: int) -> dict[str, exp.Expr]:
        """A user's list of columns or SQL expressions, each by its name."""
        parsed = parse_expressions(text, with_windows=False)
        names = [
            one.alias_or_name.lower() if isinstance(one, exp.Column | exp.Alias) else one.sql("duckdb")
            for one in parsed
        ]
        if not 0 < len(set(names)) == len(names) <= limit:
            raise RefvarError(
                f"Give {'one column' if limit == 1 else f'up to {limit} different columns'}, unlike {text!r}."
            )
        plain = self.expressions(
            [name for name, one in zip(names, parsed, strict=True) if isinstance(one, exp.Column)]
        )
        return {
            name: plain.get(name)
            or as_text(self.feature_set.resolved(self.store, self.source, [one.unalias()], self._further)[0])
            for name, one in zip(names, parsed, strict=True)
        }

    def condition(self) -> exp.Expr:
        """`where`, in terms of the observations view."""
        if not self.where:
            return exp.true()
        further = dict(self._further)
        if not self.is_experiment:
            # A review and a concordance also take mentions that are not counted.
            further["form"] = exp.Coalesce(this=further["form"], expressions=[exp.column("fine_form")])
            further |= {name: exp.column(IN_WINDOWS[name]) for name in ("text", "excluded")}
        return self.feature_set.condition(self.store, self.source, self.where, further)

    def filled(self, query: str, **markers: exp.Expr) -> str:
        """A query on the observations view, with these expressions and the feature set's condition for its markers."""
        markers["filter_reason"] = self.feature_set.filter_reason()

        def qualified(node: exp.Expr) -> exp.Expr:
            return exp.column(node.this, table="observations") if isinstance(node, exp.Column) else node

        parsed = sqlglot.parse_one(query, read="duckdb")
        for column in [column for column in parsed.find_all(exp.Column) if column.name in markers]:
            column.replace(exp.paren(markers[column.name].transform(qualified)))
        return parsed.sql("duckdb", comments=False)

    def tally(self, expressions: Mapping[str, exp.Expr]) -> pd.DataFrame:
        """A categorical column of text for each expression; then `form` and `n`."""
        condition = exp.and_(exp.column("source").eq(self.source), self.condition())
        # Numbered names cannot hide a column of the views. A set needs one feature at least.
        texts = [*(exp.cast(value, "TEXT") for value in expressions.values()), exp.column("unit")]
        features = replace(self.feature_set, features={f"_{place}": text for place, text in enumerate(texts)})
        query = counted_live(sql_text("features/kept_tallies"), features, condition)
        with plain_errors():
            found = self.store.connection.sql(query).to_arrow_table()
        if not found.num_rows:
            cause = (
                f"No kept row of {self.source} meets {self.where}"
                if self.where
                else f"{self.source} has nothing kept"
            )
            raise RefvarError(f"{cause}, so there is nothing to count.")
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
