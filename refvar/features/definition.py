"""A feature set: what defines a category, and which forms and mentions are counted."""

import logging
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import sqlglot
from sqlglot import exp

from refvar.columns import (
    ANNOTATIONS,
    ATTRIBUTES,
    FEATURES,
    GIVENNESS,
    MEASURES,
    STANDARD_INVENTORY,
    column_comments,
)
from refvar.db.column_types import ColumnType, column_types, lacking_sources
from refvar.db.connection import Store
from refvar.errors import RefvarError, check_choice
from refvar.features.expressions import as_text, sources_lacking_an_input, typed
from refvar.features.windows import IN_WINDOWS, over_mentions
from refvar.resources import sql_text

log = logging.getLogger("refvar")

# What the entropy views, compare, intervals and evaluate put beside the features.
COMPUTED_COLUMNS = {
    *("nats", "form_count", "forms_seen", "coverage", "n_a", "n_b"),
    *("jsd", "sampling_alone", "low", "high", "shrunk_p", "effective_n", "is_lower_bound"),
    *("refvar_unit", "refvar_speaker"),
}
CONTEXT_TABLES = ("mention_records", "slot_records")
NAME = re.compile(r"[a-z][a-z0-9_]{0,39}")


def further_column(name: str, holder: str = "extra") -> exp.Expr:
    return exp.column(holder)[exp.Literal.string(name)]


def _users_column(column: exp.Column, holder: str) -> exp.Expr:
    value = further_column(column.name.lower(), holder).sql("duckdb")
    texts = [other for other in column.parent.iter_expressions() if other.is_string] if column.parent else []
    if texts and all(text.name in ("TRUE", "True", "FALSE", "False") for text in texts):
        # A load stores a table's TRUE as true.
        value = f"lower({value})"
        for text in texts:
            text.set("this", text.name.lower())
    return sqlglot.parse_one(value, read="duckdb")


def parse_expressions(text: str, *, with_windows: bool = True) -> list[exp.Expr]:
    """A comma-separated list of SQL expressions, each about one row or a window of rows."""
    try:
        statements = sqlglot.parse(f"SELECT {unicodedata.normalize('NFC', text)}", read="duckdb")
    except sqlglot.errors.SqlglotError as error:
        raise RefvarError(f"Cannot read {text!r} as SQL: {str(error).splitlines()[0]}") from error
    select = statements[0]
    if (
        len(statements) > 1
        or not isinstance(select, exp.Select)
        or [k for k, v in select.args.items() if v] != ["expressions"]
    ):
        raise RefvarError(f"{text!r} must be SQL expressions alone, separated by commas.")
    for expression in select.expressions:
        aggregates = [
            one for one in expression.find_all(exp.AggFunc, exp.Star) if not one.find_ancestor(exp.Window)
        ]
        if not with_windows and expression.find(exp.Window):
            raise RefvarError(
                f"{expression.sql('duckdb')} has a window, so define it with `refvar features add` first."
            )
        if aggregates or expression.find(exp.Query, exp.Columns, exp.Placeholder, exp.Rand):
            raise RefvarError(
                f"{expression.sql('duckdb')} must depend on its own row, or a window, alone: no subquery, "
                "aggregate without OVER, * or random number."
                + (
                    " To compare two columns, write greatest or least."
                    if expression.find(exp.Max, exp.Min)
                    else ""
                )
            )
    return select.expressions


def _is_beside_text(column: exp.Column) -> bool:
    others = (
        column.parent.iter_expressions()
        if isinstance(column.parent, exp.EQ | exp.NEQ | exp.In | exp.Like | exp.Func)
        else ()
    )
    return any(other.is_string for other in others)


def _resolved(
    expression: exp.Expr,
    known: Mapping[str, exp.Expr],
    types: Mapping[str, ColumnType],
    *,
    is_new: bool,
    of_answers_too: bool = False,
) -> exp.Expr:
    resolved = exp.paren(expression)
    for column in list(resolved.find_all(exp.Column)):
        name = column.name.lower()
        is_of_answers = of_answers_too and types.get(name, ColumnType()).is_of_answers
        holder = "answer_extra" if is_of_answers else "extra"
        value = known[name] if name in known else _users_column(column, holder)
        if isinstance(value, exp.Coalesce):
            # A feature's value is text. A condition sees NULL for unknown, and the truth value or number that it was.
            is_plain_cast = isinstance(value.this, exp.Cast)
            value = value.this.this if is_plain_cast and not _is_beside_text(column) else value.this
        column.replace(value.copy())
    return typed(resolved, types, is_new=is_new)


def _users_columns(store: Store, table: str) -> set[str]:
    return set(store.column(f"SELECT DISTINCT unnest(map_keys(extra)) FROM {table} WHERE extra IS NOT NULL"))


def _column_names(expressions: list[exp.Expr]) -> set[str]:
    return {
        column.name.lower()
        for expression in expressions
        for column in expression.find_all(exp.Column)
        if not (column.name.lower() in IN_WINDOWS and column.find_ancestor(exp.Window))
    }


def _check_one_value_a_slot(store: Store, names: set[str]) -> None:
    """Such a column is unknown to a feature set, which is of use only if another source has it."""
    for name in sorted(names):
        for source, slot, one, other in store.rows(sql_text("features/varying_column"), {"name": name}):
            cause = f"{name} varies within a slot of {source}: slot {slot} has {one!r} and {other!r}."
            if not any(name in _users_columns(store, table) for table in CONTEXT_TABLES):
                raise RefvarError(
                    f"{cause} A feature set describes whole slots, so it cannot use {name}. `refvar explain` can, "
                    "in --formula and --where, and so can the conditions of `refvar compare`."
                )
            log.warning("%s A feature set describes whole slots, so there it is unknown.", cause)


def _check_columns(store: Store, expressions: list[exp.Expr], known: list[str], *tables: str) -> None:
    named = _column_names(expressions)
    known = list(dict.fromkeys([*known, *(column.name for column in (*ANNOTATIONS, *MEASURES))]))
    if not named.issubset(known):
        available = known + sorted(
            set().union(*(_users_columns(store, table) for table in tables)) - set(known)
        )
        for name in sorted(named):
            check_choice("column", name, available)


def parse_condition(text: str) -> exp.Expr:
    expressions = parse_expressions(text, with_windows=False)
    if len(expressions) != 1 or isinstance(expressions[0], exp.Alias):
        raise RefvarError(f"{text!r} must be one condition. Join several with AND.")
    return expressions[0]


@dataclass(frozen=True)
class FeatureSet:
    """`features` maps each name to its value, as text. Those and `where` are in terms of the contexts view."""

    features: dict[str, exp.Expr]
    inventory: str = STANDARD_INVENTORY
    where: exp.Expr | None = None
    # The window functions in the features, by the names under which the contexts view has them.
    windows: dict[str, exp.Expr] = field(default_factory=dict)
    # For each feature that would hide it, the sources that lack one of its columns.
    lacking: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def parse(
        cls,
        definition: str,
        inventory: str = STANDARD_INVENTORY,
        where: str | None = None,
        types: Mapping[str, ColumnType] | None = None,
        *,
        is_new: bool = False,
        sources_without: Callable[[str], list[str]] = lambda _: [],
    ) -> "FeatureSet":
        resolved = partial(_resolved, types=types or {}, is_new=is_new)
        attributes: dict[str, exp.Expr] = {name: exp.column(name) for name in ATTRIBUTES}
        features: dict[str, exp.Expr] = {}
        windows: dict[str, exp.Expr] = {}
        lacking: dict[str, list[str]] = {}
        for expression in parse_expressions(definition):
            if not isinstance(expression, exp.Column | exp.Alias):
                raise RefvarError(f"Name the feature: {expression.sql('duckdb')} AS some_name.")
            name, value = expression.alias_or_name.lower(), expression.unalias()
            is_plain = isinstance(value, exp.Column) and value.name.lower() == name
            if name in features:
                raise RefvarError(f"Two features are named {name}.")
            if not re.fullmatch(r"\w+", name):
                raise RefvarError(f"A feature's name may have letters, digits and _, unlike {name!r}.")
            if is_plain and name in (*FEATURES, *GIVENNESS):
                features[name] = exp.column(name)
            else:
                if sources := sources_lacking_an_input(value, sources_without):
                    lacking[name] = sources
                value = exp.paren(value)
                for window in list(value.find_all(exp.Window)):
                    windows[alias := f"refvar_window_{len(windows)}"] = over_mentions(
                        window, resolved, attributes, types or {}
                    )
                    window.replace(exp.column(alias))
                text = as_text(resolved(value.this, attributes | {own: exp.column(own) for own in windows}))
                if sources:
                    text = exp.case().when(exp.column("source").isin(*sources).not_(), text)
                features[name] = exp.Coalesce(this=text, expressions=[exp.Literal.string("unknown")])
        if where is None:
            return cls(features, inventory, None, windows, lacking)
        # Where a feature has a column's name, the condition means the column, which may be NULL.
        columns = _column_names(parse_expressions(definition)) | {column.name for column in ANNOTATIONS}
        own = {name: value for name, value in features.items() if name not in columns}
        return cls(features, inventory, resolved(parse_condition(where), own | attributes), windows, lacking)

    @classmethod
    def standard(cls) -> "FeatureSet":
        return cls({name: exp.column(name) for name in FEATURES})

    def only(self, names: list[str]) -> "FeatureSet":
        return replace(self, features={name: self.features[name] for name in names})

    def filter_reason(self) -> exp.Expr:
        """Why a row of contexts is left out by `where`, or NULL. A row for which it is unknown is left out."""
        counted = exp.cast(exp.null(), "TEXT")
        return counted if self.where is None else exp.case().when(self.where, counted).else_("'filtered'")

    def resolved(
        self,
        store: Store,
        source: str,
        expressions: list[exp.Expr],
        further: Mapping[str, exp.Expr] | None = None,
    ) -> list[exp.Expr]:
        """A user's expressions about a source, in terms of the observations view.

        A name means one of `further`, or else this set's feature, the source's own column, or refvar's column.
        """
        types = column_types(store, source)
        ours = {name: exp.column(name) for name in (*ATTRIBUTES, "participant")}
        known = (
            {name: value for name, value in ours.items() if name not in types}
            | self.features
            | dict(further or {})
        )
        _check_columns(store, expressions, [*known, *ours], *CONTEXT_TABLES, "response_records")
        return [_resolved(one, known, types, is_new=True, of_answers_too=True) for one in expressions]

    def condition(
        self, store: Store, source: str, text: str, further: Mapping[str, exp.Expr] | None = None
    ) -> exp.Expr:
        """A user's filter on a source's rows of the observations view."""
        [condition] = self.resolved(store, source, [parse_condition(text)], further)
        try:
            store.rows(f"DESCRIBE SELECT 1 FROM observations WHERE {condition.sql('duckdb')}")
        except RefvarError as error:
            # DuckDB goes on to quote SQL that the user did not write.
            cause = str(error).splitlines()[0].partition("Error: ")[2] or error
            raise RefvarError(f"Cannot use the condition {text}: {cause}") from error
        return condition


def reserved_names(forms: list[str]) -> set[str]:
    """A feature with one of these names would hide a column of a view or a result."""
    in_views = set(column_comments()["any"]) - set(ATTRIBUTES)
    return in_views | {"document", "sentence", "extra", "original_fine_form", *COMPUTED_COLUMNS, *forms}


def check_new_definition(store: Store, definition: str, forms: list[str], where: str | None) -> None:
    """Refuse what would be unknown everywhere, or would hide a column that the views need."""
    expressions = parse_expressions(definition)
    names = [expression.alias_or_name.lower() for expression in expressions]
    conditions = [] if where is None else [parse_condition(where)]
    named = _column_names(expressions) | (_column_names(conditions) - set(names))
    _check_one_value_a_slot(store, named - set(ATTRIBUTES))
    _check_columns(store, expressions, list(ATTRIBUTES), *CONTEXT_TABLES)
    _check_columns(store, conditions, [*ATTRIBUTES, *names], *CONTEXT_TABLES)
    FeatureSet.parse(definition, where=where, types=column_types(store), is_new=True)
    reserved = reserved_names(forms)
    for name, expression in zip(names, expressions, strict=True):
        if name in reserved and not (name == "document" and isinstance(expression, exp.Column)):
            raise RefvarError(f"The views already have a column {name}. Write: ... AS my_{name}.")


def stored_feature_set(store: Store, name: str | None) -> FeatureSet:
    if name is None:
        return FeatureSet.standard()
    [stored] = store.rows(
        "SELECT definition, inventory, condition FROM feature_set_records WHERE name = ?", [name]
    )
    definition, inventory, where = stored
    return FeatureSet.parse(
        definition, inventory, where, column_types(store), sources_without=lacking_sources(store)
    )
