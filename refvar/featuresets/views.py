"""The view definitions in sql/, parsed and put in dependency order."""

import tomllib
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from itertools import takewhile

import sqlglot
from sqlglot import exp

from refvar import resources


@dataclass(frozen=True)
class View:
    name: str
    comment: str
    query: exp.Query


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
    return tomllib.loads((resources.SQL / "views" / "columns.toml").read_text(encoding="utf-8"))


@cache
def standard_views() -> dict[str, View]:
    """The trees are shared: copy one before changing it."""
    views = {}
    for path in sorted(resources.SQL.glob("views/*/*.sql"), key=lambda path: path.name):
        text = path.read_text(encoding="utf-8")
        query = sqlglot.parse_one(text, read="duckdb")
        assert isinstance(query, exp.Query), f"{path.name} must hold one SELECT"
        views[path.stem] = View(path.stem, header_comment(text), query)
    return in_dependency_order(views)
