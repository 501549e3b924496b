"""Rewrites the views of sql/ for a feature set, and inlines a view into one query."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce

from sqlglot import exp

from refvar.featuresets.definition import FeatureSet
from refvar.featuresets.views import View, dependencies, in_dependency_order, references, standard_views
from refvar.vocabulary import FEATURES

# Views that read these compute a feature from its expression; the views above them pass it on by name.
ATTRIBUTE_VIEWS = {"contexts", "observations"}
# Whatever is built on these changes with the set.
ROOTS = {"form_mapping", "fresh_tallies", "stored_tallies"}
STANDARD_FEATURES_ONLY = {"impossible_categories"}
SHORT_NAMES = dict(zip(FEATURES, ("role", "previous", "animacy", "sentence", "paragraph"), strict=True))


def _category(values: Mapping[str, exp.Expr]) -> exp.Expr:
    parts: list[exp.Expr] = []
    for name, value in values.items():
        label = name if SHORT_NAMES.get(name) in values else SHORT_NAMES.get(name, name)
        # Doubling the separator keeps two categories from sharing one text.
        escaped = exp.func("replace", value.copy(), exp.Literal.string("|"), exp.Literal.string("||"))
        parts += [exp.Literal.string(f"{' | ' if parts else ''}{label}="), escaped]
    return exp.alias_(exp.func("concat", *parts, dialect="duckdb"), "category")


def _values(features: FeatureSet, table: str, computed: bool) -> dict[str, exp.Expr]:
    def qualify(node: exp.Expr) -> exp.Expr:
        return exp.column(node.this, table=table or None) if isinstance(node, exp.Column) else node

    return {
        name: (value if computed else exp.column(name, quoted=True)).transform(qualify)
        for name, value in features.features.items()
    }


def _swap_features(select: exp.Select, features: FeatureSet) -> None:
    """Put the set's features wherever this SELECT lists the standard five."""
    first = next((e for e in select.expressions if isinstance(e, exp.Column) and e.name == FEATURES[0]), None)
    if first is None:
        return
    computed = any(table.name in ATTRIBUTE_VIEWS for table in select.find_all(exp.Table))
    values = _values(features, first.table, computed)
    projections: list[exp.Expr] = []
    for projection in select.expressions:
        if projection is first:
            projections += [exp.alias_(value, name, quoted=True) for name, value in values.items()]
        elif isinstance(projection.unalias(), exp.Concat) and projection.alias == "category":
            projections.append(_category(values))
        elif projection.alias_or_name not in (*FEATURES, *values):
            projections.append(projection)
    select.set("expressions", projections)
    if group := select.args.get("group"):
        keys = [key for key in group.expressions if key.name not in FEATURES]
        group.set("expressions", keys + [value.copy() for value in values.values()])


def _one_branch_a_feature(union: exp.Query, features: FeatureSet) -> exp.Query:
    template = union.find(exp.Select)
    assert template is not None
    branches: list[exp.Query] = []
    for name in features.features:
        named = [
            exp.alias_(exp.Literal.string(name), "feature"),
            exp.alias_(exp.column(name, quoted=True), "value"),
        ]
        branches.append(template.select(*template.expressions[:-2], *named, append=False).copy())
    return reduce(lambda left, right: left.union(right, distinct=False), branches)


def views_for(features: FeatureSet) -> dict[str, View]:
    """The views that depend on features or forms, rewritten for this set, in dependency order."""
    views: dict[str, View] = {}
    for name, view in standard_views().items():
        if name in STANDARD_FEATURES_ONLY or not {name, *dependencies(view.query)} & {*ROOTS, *views}:
            continue
        query = view.query.copy()
        if name == "category_features":
            query = _one_branch_a_feature(query, features)
        elif name == "form_mapping":
            next(query.find_all(exp.Literal)).replace(exp.Literal.string(features.inventory))
        else:
            for select in list(query.find_all(exp.Select)):
                _swap_features(select, features)
        views[name] = replace(view, query=query)
    return views


def live_views(features: FeatureSet, condition: exp.Expr | None = None) -> dict[str, View]:
    """As `views_for`, but counting afresh, and only the observations that meet `condition`."""
    views = views_for(features)
    fresh = views.pop("fresh_tallies")
    assert isinstance(fresh.query, exp.Select)
    return views | {"stored_tallies": replace(fresh, query=fresh.query.where(condition))}


def inlined(query: exp.Query, views: Mapping[str, View]) -> exp.Query:
    """The query with every one of `views` that it needs as a CTE."""
    needed: dict[str, View] = {}
    waiting = dependencies(query)
    while waiting:
        name = waiting.pop()
        if name in views and name not in needed:
            needed[name] = views[name]
            waiting += dependencies(views[name].query)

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
