"""The view definitions in sql/, parsed, put in dependency order, and inlined into one query."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from itertools import takewhile

import sqlglot
from sqlglot import exp

from refvar import resources
from refvar.columns import ANNOTATIONS, CHAIN_COLUMNS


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
    own = {cte.alias for cte in query.find_all(exp.CTE)}
    return [table for table in query.find_all(exp.Table) if table.name and table.name not in own]


def dependencies(query: exp.Expr) -> list[str]:
    return sorted({table.name for table in references(query)})


def in_dependency_order(views: dict[str, View]) -> dict[str, View]:
    graph = {name: dependencies(view.query) for name, view in views.items()}
    return {name: views[name] for name in TopologicalSorter(graph).static_order() if name in views}


@cache
def column_comments() -> dict[str, dict[str, str]]:
    """By view, then column. The view `any` holds the comments that all views share."""
    comments = tomllib.loads((resources.SQL / "views" / "columns.toml").read_text(encoding="utf-8"))
    comments["any"] |= {column.name: column.description for column in CHAIN_COLUMNS}
    return comments | {"mentions": {column.name: column.description for column in ANNOTATIONS}}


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
