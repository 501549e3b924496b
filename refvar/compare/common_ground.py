"""Where two sources meet: the features and forms that both can show. What only one has is no evidence."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from sqlglot import exp

from refvar.compare.counts import Counts, category_counts, slot_counts
from refvar.db.connection import Store
from refvar.db.sources import form_mapping, form_names
from refvar.errors import RefvarError
from refvar.features.definition import FeatureSet, stored_feature_set
from refvar.features.views import filled_query
from refvar.maths.divergence import Integers
from refvar.resources import sql_text

log = logging.getLogger("refvar")


@dataclass(frozen=True)
class Side:
    """A source, or the part of it that meets a user's condition."""

    source: str
    where: str | None = None

    def __str__(self) -> str:
        return f"{self.source} where {self.where}" if self.where else self.source

    def condition(self, store: Store) -> exp.Expr:
        own = exp.column("source").eq(self.source)
        features = stored_feature_set(store, store.feature_set)
        return exp.and_(own, features.condition(store, self.source, self.where)) if self.where else own

    def counts(self, store: Store, features: FeatureSet | None = None) -> Counts:
        condition = self.condition(store) if self.where else None
        return category_counts(store, self.source, features, condition, name=str(self))


def _inputs(value: exp.Expr) -> Iterator[exp.Expr]:
    """The columns that it is made from. Those that stand in for each other, in a coalesce, count as one."""
    is_choice = isinstance(value, exp.Coalesce) and all(
        one.find(exp.Column) for one in value.iter_expressions()
    )
    if is_choice or isinstance(value, exp.Column | exp.Bracket):
        yield value
    else:
        for part in value.iter_expressions():
            yield from _inputs(part)


def _lacks_an_input(store: Store, side: Side, feature: exp.Expr) -> bool:
    """Whether the feature, or a column that it is made from, is never known."""
    unknown = (
        f"bool_and(coalesce(cast({one.sql('duckdb')} AS TEXT), 'unknown') = 'unknown')"
        for one in (feature, *_inputs(feature))
    )
    # Without paragraphs a corpus still knows its first mentions, but that is not having the feature.
    later = exp.and_(side.condition(store), exp.column("previous_form").neq("first_mention"))
    return any(store.rows(f"SELECT {', '.join(unknown)} FROM observations WHERE {later.sql('duckdb')}")[0])


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


class SharedFeatures:
    """The features in use, less those that a side lacks or that tell the sides apart. `notices` say which."""

    def __init__(self, store: Store, *sides: Side | str) -> None:
        self.store = store
        self.sides = [side if isinstance(side, Side) else Side(side) for side in dict.fromkeys(sides)]
        everything = stored_feature_set(store, store.feature_set)
        keys = {side: side.counts(store).keys for side in self.sides}
        causes = {
            name: cause
            for name, feature in everything.features.items()
            if (
                cause := self._why_unshared(
                    name, feature, {side: set(own[name]) for side, own in keys.items()}
                )
            )
        }
        self.features_left_out = list(causes)
        self.features = everything.only([name for name in everything.features if name not in causes])
        self.notices: list[str] = []
        if causes:
            rest = list(self.features.features)
            used = f"a category uses only {_listed(rest)}" if rest else "all contexts are one category"
            self._tell("; ".join(causes.values()), used)

    def _why_unshared(self, name: str, feature: exp.Expr, values: dict[Side, set[str]]) -> str | None:
        are_alike = all(one == other for one, other in combinations(values.values(), 2))
        if len(values) < 2 or (are_alike and isinstance(feature, exp.Column)):
            return None
        lacking = [str(side) for side in self.sides if _lacks_an_input(self.store, side, feature)]
        if 0 < len(lacking) < len(self.sides):
            return f"{_listed(lacking)} lack{'s' * (len(lacking) == 1)} {name}"
        return None if set.intersection(*values.values()) else f"they share no value of {name}"

    def _tell(self, cause: str, effect: str) -> None:
        self.notices.append(f"Between {_listed(list(map(str, self.sides)))}, {effect}: {cause}.")
        log.warning("%s", self.notices[-1])

    def slots_in(self, slots: Counts, experiment: str, corpus: str, categories: pd.Series) -> Counts:
        """Those of the experiment's slots that are in these categories of the corpus."""
        is_shared = slots.keys["category"].isin(categories)
        if not is_shared.all():
            some = f"{(~is_shared).sum()} of the {len(is_shared)} slots of {experiment}"
            self._tell(f"{corpus} lacks their categories", f"{some} are not compared by category")
        return slots.take(np.flatnonzero(is_shared))

    def coarser(self, source: str, categories: pd.Series) -> pd.Series:
        """The shared category that each of these categories of the source is part of."""
        query = filled_query(sql_text("compare/coarser_categories"), self.features)
        return categories.map(dict(self.store.rows(query, {"source": source})))


class CommonGround(SharedFeatures):
    """Also without the forms that a side cannot have, such as the zeros of a corpus that marks none."""

    def __init__(self, store: Store, *sides: Side | str) -> None:
        super().__init__(store, *sides)
        self._all_forms, counted_as = form_names(store), form_mapping(store)
        possible = {
            side.source: store.column(sql_text("compare/possible_forms"), {"source": side.source})
            for side in self.sides
        }
        self._form_of: dict[str, str | None] = {form: form for form in self._all_forms}
        for form in self._all_forms:
            lacking = [source for source, own in possible.items() if form not in own]
            if 0 < len(lacking) < len(possible):
                # A source that marks no demonstratives has them among its descriptions.
                broader = counted_as.get("description") if counted_as.get("demonstrative") == form else None
                self._form_of[form] = broader
                effect = f"{form} counts as {broader}" if broader else f"the form {form} is not counted"
                self._tell(f"it is never marked in {_listed(lacking)}", effect)
        self.forms = [form for form in self._all_forms if self._form_of[form] == form]
        self.forms_left_out = [form for form in self._all_forms if form not in self.forms]
        if len(self.forms) < 2:
            raise RefvarError(f"{self.notices[-1]} That leaves no choice of form to compare.")

    def in_shared_forms(self, n: Integers) -> Integers:
        return n @ np.array([[self._form_of[own] == form for form in self.forms] for own in self._all_forms])

    def _kept(self, counts: Counts) -> Counts:
        shared = Counts(counts.keys, self.forms, self.in_shared_forms(counts.n))
        return shared.take(np.flatnonzero(shared.totals))

    def category_counts(self, source: str) -> Counts:
        return self._kept(category_counts(self.store, source, self.features))

    def slot_counts(self, source: str) -> Counts:
        slots = self._kept(slot_counts(self.store, source, self.features))
        slots.keys["original_form"] = slots.keys["original_form"].map(self._form_of)
        return slots
