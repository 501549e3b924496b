"""The views of sql/: parsed, ordered, filled in for a feature set, and inlined. sql/README.md has the markers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, reduce
from graphlib import TopologicalSorter
from itertools import takewhile

import sqlglot
from sqlglot import exp

from refvar import resources
from refvar.columns import ANNOTATIONS, CHAIN_ATTRIBUTES, FEATURES, MEASURES, NUMBER_TYPES, Column
from refvar.errors import RefvarError
from refvar.features.definition import FeatureSet, further_column

# The markers whose meaning depends on the feature set.
VARYING = {
    "each_feature",
    "each_computed_feature",
    "this_feature_name",
    "this_feature_value",
    "chosen_inventory",
    "filter_reason",
    "each_window",
}
# These are about the five standard features whatever the set, so they may name them.
STANDARD_FEATURES_ONLY = {"contexts", "impossible_categories"}


@dataclass(frozen=True)
class View:
    name: str
    comment: str
    query: exp.Query


LIVE_TALLIES = View(
    "stored_tallies", "Internal. The tallies, counted live.", exp.select("*").from_("fresh_tallies")
)


def header_comment(text: str) -> str:
    lines = takewhile(lambda line: line.startswith("--"), text.splitlines())
    return " ".join(line.removeprefix("--").strip() for line in lines)


def references(query: exp.Expr) -> list[exp.Table]:
    """The tables and views that a query reads, leaving out its own CTEs."""
    found = list(query.find_all(exp.CTE, exp.Table))
    own = {node.alias for node in found if isinstance(node, exp.CTE)}
    return [node for node in found if isinstance(node, exp.Table) and node.name and node.name not in own]


def dependencies(query: exp.Expr) -> list[str]:
    return sorted({table.name for table in references(query)})


def in_dependency_order(views: dict[str, View]) -> dict[str, View]:
    graph = {name: dependencies(view.query) for name, view in views.items()}
    return {name: views[name] for name in TopologicalSorter(graph).static_order() if name in views}


@cache
def marked_views() -> dict[str, View]:
    """The views as written, with their markers. The trees are shared: copy one before changing it."""
    views = {}
    for path in sorted(resources.SQL.glob("views/*/*.sql"), key=lambda path: path.name):
        text = path.read_text(encoding="utf-8")
        query = sqlglot.parse_one(text, read="duckdb")
        assert isinstance(query, exp.Query), f"{path.name} must hold one SELECT"
        views[path.stem] = View(path.stem, header_comment(text), query)
    return in_dependency_order(views)


def needed_by(query: exp.Query, views: Mapping[str, View]) -> dict[str, View]:
    """Those of `views` that the query reads, itself or through another of them."""
    needed: dict[str, View] = {}
    waiting = dependencies(query)
    while waiting:
        name = waiting.pop()
        if name in views and name not in needed:
            needed[name] = views[name]
            waiting += dependencies(views[name].query)
    return needed


def inlined(query: exp.Query, views: Mapping[str, View]) -> exp.Query:
    """The query with every one of `views` that it needs as a CTE."""
    needed = needed_by(query, views)

    def renamed(original: exp.Query) -> exp.Query:
        # A CTE named like a table or view that it reads would be taken for a recursive one.
        copy = original.copy()
        for table in references(copy):
            if table.name in needed:
                table.set("alias", table.args.get("alias") or exp.TableAlias(this=table.this.copy()))
                table.set("this", exp.to_identifier(f"refvar_{table.name}"))
        return copy

    result = renamed(query)
    steps = [
        exp.CTE(this=renamed(view.query), alias=exp.TableAlias(this=exp.to_identifier(f"refvar_{name}")))
        for name, view in in_dependency_order(dict(sorted(needed.items()))).items()
    ]
    if steps:
        result.set("with_", exp.With(expressions=[*steps, *result.ctes]))
    return result


def _column_names(query: exp.Expr) -> set[str]:
    return {column.name for column in query.find_all(exp.Column)}


def _category(values: Mapping[str, exp.Expr]) -> exp.Expr:
    parts: list[exp.Expr] = []
    for name, value in values.items():
        label = name if FEATURES.get(name) in values else FEATURES.get(name, name)
        # Doubling the separator keeps two categories from sharing one text.
        escaped = exp.func("replace", value, exp.Literal.string("|"), exp.Literal.string("||"))
        parts += [exp.Literal.string(f"{' | ' if parts else ''}{label}="), escaped]
    return exp.func("concat", *parts, dialect="duckdb") if parts else exp.Literal.string("all")


def _from_table(value: exp.Expr, table: str) -> exp.Expr:
    return value.transform(
        lambda node: exp.column(node.this, table=table or None) if isinstance(node, exp.Column) else node
    )


def _fill_list(marker: exp.Column, values: Mapping[str, exp.Expr]) -> None:
    values = {name: _from_table(value, marker.table) for name, value in values.items()}
    match marker.parent:
        case exp.Anonymous(name="category_of") as call:
            call.replace(_category(values))
        case exp.Group():
            marker.replace(list(values.values()))
        case exp.Select() as select:
            for hidden in [column for column in select.expressions if column.alias_or_name in values]:
                hidden.pop()
            marker.replace([exp.alias_(value, name, quoted=True) for name, value in values.items()])
        case _:
            raise RefvarError(f"{marker.name} belongs in a SELECT list, a GROUP BY or category_of().")


def _fill_values(columns: list[exp.Column], values: Mapping[str, exp.Expr]) -> None:
    for marker in (column for column in columns if column.name in values):
        marker.replace(_from_table(values[marker.name], marker.table))


def _for_one_feature(query: exp.Query, name: str) -> exp.Query:
    branch = query.copy()
    values = {
        "this_feature_name": exp.Literal.string(name),
        "this_feature_value": exp.column(name, quoted=True),
    }
    _fill_values(list(branch.find_all(exp.Column)), values)
    return branch


@cache
def _measure(column: Column) -> exp.Expr:
    """NULL where a source's own column of that name holds something else."""
    value = further_column(column.name)
    if column.type == "TEXT":
        return value
    pattern = "^(true|false)$" if column.type == "BOOLEAN" else "^[0-9]{1,18}$"
    fits = exp.RegexpLike(this=value.copy(), expression=exp.Literal.string(pattern))
    return exp.case().when(fits, exp.cast(value, column.type))


def instantiated(query: exp.Query, features: FeatureSet) -> exp.Query:
    """A copy of the query with its markers filled in."""
    by_name: dict[str, exp.Expr] = {name: exp.column(name, quoted=True) for name in features.features}
    query = query.copy()
    columns = list(query.find_all(exp.Column))
    if any(column.name == "this_feature_name" for column in columns):
        branches = (_for_one_feature(query, name) for name in by_name)
        query = reduce(lambda left, right: left.union(right, distinct=False, copy=False), branches)
        columns = list(query.find_all(exp.Column))
    inventory = exp.Literal.string(features.inventory)
    _fill_values(columns, {"chosen_inventory": inventory, "filter_reason": features.filter_reason()})
    # The features come last, so that they can take the place of any other column.
    lists: dict[str, Mapping[str, exp.Expr]] = {
        "each_standard_feature": {name: exp.column(name) for name in FEATURES},
        "each_chain_column": {name: exp.column(name) for name in CHAIN_ATTRIBUTES},
        "each_annotation": {column.name: further_column(column.name) for column in ANNOTATIONS},
        "each_measure": {one.name: _measure(one) for one in MEASURES},
        "each_window": features.windows,
        "each_feature": by_name,
        "each_computed_feature": features.features,
    }
    named = [(column.name, column) for column in columns]
    for marker, values in lists.items():
        for column in (column for name, column in named if name == marker):
            _fill_list(column, values)
    return query


def filled_query(query: str, features: FeatureSet) -> str:
    """A query of sql/queries with its markers filled in."""
    parsed = sqlglot.parse_one(query, read="duckdb", into=exp.Select)
    return instantiated(parsed, features).sql("duckdb", comments=False)


@cache
def varying_views() -> list[str]:
    """The views that change with the feature set, in dependency order."""
    varying: list[str] = []
    found: set[str] = set()
    for name, view in marked_views().items():
        columns = _column_names(view.query)
        found |= columns & VARYING
        if name == "impossible_categories":
            continue
        if name not in STANDARD_FEATURES_ONLY and (named := columns & FEATURES.keys()):
            raise RefvarError(
                f"{name}.sql names {min(named)}, which a feature set may lack. Use each_feature."
            )
        if columns & VARYING or {"stored_tallies", *varying}.intersection(dependencies(view.query)):
            varying.append(name)
    if missing := VARYING - found:
        raise RefvarError(f"No view has the marker {min(missing)}, so feature sets would give wrong results.")
    return varying


def _instantiated_view(view: View, features: FeatureSet) -> View:
    return replace(view, query=instantiated(view.query, features))


@cache
def standard_views() -> dict[str, View]:
    """Every view, for the standard features. The trees are shared: copy one before changing it."""
    return {name: _instantiated_view(view, FeatureSet.standard()) for name, view in marked_views().items()}


def views_for(features: FeatureSet) -> dict[str, View]:
    """The views that depend on features or forms, for this set."""
    return {name: _instantiated_view(marked_views()[name], features) for name in varying_views()}


def choices_view(features: FeatureSet, own_columns: Mapping[str, exp.Cast], plain: Iterable[str]) -> View:
    """Where a source has its own column by one of refvar's names, such as participant, that name gives the source's.

    `plain` are the features that are just a column. One that holds numbers stays a number, and does not become text.
    """
    view = _instantiated_view(marked_views()["choices"], features)
    columns = {one.alias_or_name: one.unalias() for one in view.query.selects}
    fixed = {"source", "form", "category", "extra", *NUMBER_TYPES, *features.features}
    for name, typed in own_columns.items():
        if name not in columns or (name in (one.name for one in MEASURES) and name not in fixed):
            columns[name] = typed
        elif name in (annotation.name for annotation in ANNOTATIONS) and name not in fixed:
            columns[name] = typed.this
        elif name not in fixed:
            columns[name] = exp.Coalesce(this=typed.this.copy(), expressions=[columns[name]])
    for name in plain:
        if name in NUMBER_TYPES:
            columns[name] = exp.column(name)
        elif name in own_columns and not own_columns[name].is_type("text"):
            columns[name] = exp.TryCast(this=columns[name], to=own_columns[name].to.copy())
    listed = (exp.alias_(value, name, quoted=True) for name, value in columns.items())
    return replace(view, query=view.query.select(*listed, append=False))


def counted_live(query: str, features: FeatureSet, condition: exp.Expr) -> str:
    """The query with its views inlined, counting afresh the observations that meet `condition`."""
    parsed = sqlglot.parse_one(query, read="duckdb", into=exp.Select)
    # Filling in the views that the query does not read would take longer than most counts do.
    varying = {name: marked_views()[name] for name in varying_views()}
    views = {name: _instantiated_view(view, features) for name, view in needed_by(parsed, varying).items()}
    fresh = _instantiated_view(varying["fresh_tallies"], features)
    assert isinstance(fresh.query, exp.Select)
    views["stored_tallies"] = replace(fresh, query=fresh.query.where(condition))
    return inlined(parsed, views).sql("duckdb", pretty=True, comments=False)
