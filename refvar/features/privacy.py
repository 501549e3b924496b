"""Keeps the ids of participants, speakers and other groups out of what is meant for publication."""

import re
from collections.abc import Collection, Iterator

from sqlglot import exp

from refvar.db.connection import Store
from refvar.features.definition import parse_expressions

# What such a column is usually called, by refvar, by a recruiting platform or by a researcher.
PEOPLE = re.compile(
    r"(participant|speaker|worker|subject|subj|respondent|informant|prolific|assignment|user|ppt)"
    r"(_?(private|public))?_?(p?id|name|code|no|nr|num|number)?|(person|response|session|submission)_?id|p?id|ip(_?address)?|e_?mail",
    re.IGNORECASE,
)
WITHHELD = "..."


def _columns(expression: exp.Expr) -> set[str]:
    keys = (key for bracket in expression.find_all(exp.Bracket) for key in bracket.expressions)
    return {one.name.lower() for one in (*expression.find_all(exp.Column), *keys)}


def _names_people(value: exp.Expr) -> bool:
    """A comparison, or a CASE with values of its own, only sorts people into groups."""
    if isinstance(value, exp.Column | exp.Bracket):
        return any(map(PEOPLE.fullmatch, _columns(value)))
    parts = [
        part
        for part in value.iter_expressions()
        if not (isinstance(value, exp.If | exp.Case) and part is value.this)
    ]
    return not isinstance(value, exp.Predicate) and any(map(_names_people, parts))


def features_naming_people(store: Store) -> list[str]:
    """The features in use whose values may be people's ids."""
    if store.feature_set is None:
        return []
    written = store.column("SELECT definition FROM feature_set_records WHERE name = ?", [store.feature_set])
    return [
        one.alias_or_name.lower() for text in written for one in parse_expressions(text) if _names_people(one)
    ]


def _comparisons(condition: exp.Expr) -> Iterator[exp.Expr]:
    if isinstance(condition, exp.Connector | exp.Not | exp.Paren):
        for part in condition.iter_expressions():
            yield from _comparisons(part)
    else:
        yield condition


def without_ids(store: Store, condition: str | None, groups: Collection[str] = ()) -> str | None:
    """A user's condition or features, without what it compares people with, or `groups`, or a stored model's groups."""
    if not condition:
        return condition
    stored = store.column("SELECT DISTINCT unnest(string_split(grouped_by, ':')) FROM explain_groups")
    private, parsed = {*groups, *stored, *features_naming_people(store)}, parse_expressions(condition)
    about_people = [
        comparison
        for one in parsed
        for comparison in _comparisons(one)
        if any(name in private or PEOPLE.fullmatch(name) for name in _columns(comparison))
    ]
    for value in [value for comparison in about_people for value in comparison.find_all(exp.Literal)]:
        value.replace(exp.Literal.string(WITHHELD))
    return ", ".join(one.sql("duckdb", comments=False) for one in parsed) if about_people else condition
