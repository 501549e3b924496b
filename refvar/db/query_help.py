"""Says why a user's query failed or found nothing: a name that no view has, or a value that does not occur."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches

from refvar.db.connection import Parameters, Store, identifier
from refvar.db.sources import instead_of, source_names
from refvar.errors import RefvarError
from refvar.resources import sql_text

log = logging.getLogger("refvar")

# How DuckDB words these errors.
NO_TABLE = re.compile(r"Table with name \"?(?:\w+\.)*([^\"!]+)\"? does not exist")
NO_FEATURE_SET = re.compile(r'schema "\w*?features_(\w+)" does not exist')
NO_COLUMN = re.compile(r'(?:Referenced column|does not have a column named|Binder Error: Column) "([^"]+)"')
PLACE = re.compile(r"\n+LINE \d+:.*", re.DOTALL)
VIEWS_SHOWN, VALUES_SHOWN = 4, 12


def feature_set_named_in(store: Store, query: str) -> str | None:
    written = re.search(r"features_(\w+)\"?\.", query)
    return written[1] if written and written[1] in store.feature_sets() else None


def _nearest(name: str, known: Collection[str]) -> list[str]:
    """The likely slips first, and then the names that it is a part of."""
    by_lower = {one.lower(): one for one in known}
    close = get_close_matches(name.lower(), by_lower, cutoff=0.65)
    longer = sorted((one for one in by_lower if name.lower() in one), key=len)
    return [by_lower[one] for one in dict.fromkeys([*close, *longer])][:3]


def _views_by_column(store: Store, feature_set: str | None) -> dict[str, list[str]]:
    """The public views, and those of the other feature sets for a column that only they have."""
    views: dict[str, list[str]] = defaultdict(list)
    in_use = {store.schema, store.schema_of(feature_set)}
    rows = store.rows(
        sql_text("db/view_columns"), {"schemas": list(map(store.schema_of, [None, *store.feature_sets()]))}
    )
    for schema, view, column in sorted(rows, key=lambda row: row[0] not in in_use):
        if schema in in_use and view not in views[column]:
            views[column].append(view)
        elif schema not in in_use and all("." in other for other in views[column]):
            views[column].append(f"{schema}.{view}")
    return views


def _about_column(name: str, views: Mapping[str, list[str]]) -> str:
    def listed(column: str) -> str:
        return ", ".join(views[column][:VIEWS_SHOWN]) + " and more" * (len(views[column]) > VIEWS_SHOWN)

    if name.lower() in views:
        return f"The column {name.lower()} is in: {listed(name.lower())}."
    nearest = "; ".join(f"{column} (in {listed(column)})" for column in _nearest(name, views))
    advice = f"Nearest: {nearest}." if nearest else "`refvar views NAME` lists a view's columns."
    return f"No view has a column {name}. {advice} Text goes in single quotes."


def _about_table(store: Store, name: str, views: Mapping[str, list[str]]) -> str:
    if name in source_names(store):
        return f"{name} is a source, and not a view. Write: FROM choices WHERE source = '{name}'."
    public = sorted({view for own in views.values() for view in own if "." not in view})
    nearest = _nearest(name, public) or _nearest(name, store.column("SELECT table_name FROM duckdb_tables()"))
    advice = f" Nearest: {', '.join(nearest)}." if nearest else ""
    return f"There is no view or table {name}.{advice} `refvar views` lists the views; most questions need choices."


def with_nearest_names(store: Store, error: RefvarError, feature_set: str | None) -> RefvarError:
    """The error, with advice if it is about an unknown name."""
    message = str(error)
    table, column = NO_TABLE.search(message), NO_COLUMN.search(message)
    if schema := NO_FEATURE_SET.search(message):
        known = ", ".join(store.feature_sets()) or "none yet"
        return RefvarError(f"There is no feature set named {schema[1]}. Feature sets: {known}.")
    if not (table or column):
        return error
    place = "".join(PLACE.findall(message))
    with store.cursor() as own:
        views = _views_by_column(own, feature_set or store.feature_set)
        if table:
            return RefvarError(f"{_about_table(own, table[1], views)}{place}")
    assert column
    return RefvarError(f"{message.removesuffix(place)}\n{_about_column(column[1], views)}{place}")


def _compared_texts(query: str, parameters: Parameters) -> Iterator[tuple[str, str]]:
    """Each column that = or IN compares with a text, and that text."""
    import sqlglot
    from sqlglot import exp

    if not isinstance(parameters, Mapping):
        parameters = {str(number): value for number, value in enumerate(parameters or (), 1)}
        # Each ? gets its number. The tree does not have them in the order of the text.
        marks = [
            one.start for one in sqlglot.tokenize(query, "duckdb") if one.token_type.name == "PLACEHOLDER"
        ]
        for number, start in reversed(list(enumerate(marks, 1))):
            query = f"{query[:start]}${number}{query[start + 1 :]}"
    for statement in filter(None, sqlglot.parse(query, "duckdb", error_level=sqlglot.ErrorLevel.IGNORE)):
        for comparison in statement.find_all(exp.EQ, exp.In):
            sides = list(comparison.iter_expressions())
            for column in (side for side in sides if isinstance(side, exp.Column)):
                for side in sides:
                    given = parameters.get(side.name) if isinstance(side, exp.Placeholder) else None
                    if side.is_string or isinstance(given, str):
                        yield column.name.lower(), side.name if given is None else given


def warn_of_absent_values(store: Store, query: str, parameters: Parameters, feature_set: str | None) -> None:
    """For a query that found nothing."""
    if not (parameters or "'" in query):
        return
    from sqlglot.errors import SqlglotError

    with store.cursor() as own, suppress(SqlglotError):
        feature_set = feature_set or store.feature_set or feature_set_named_in(own, query)
        choices = f"{identifier(own.schema_of(feature_set))}.choices"
        texts = {name for name, kind, *_ in own.rows(f"DESCRIBE {choices}") if kind == "VARCHAR"}
        for column, value in dict.fromkeys(_compared_texts(query, parameters)):
            if column == "source" and value not in source_names(own):
                log.warning("There is no source named %r. %s", value, instead_of(own, value))
            elif column in texts - {"source"}:
                _warn_if_absent(own, choices, column, value)


def _warn_if_absent(store: Store, choices: str, column: str, value: str) -> None:
    name = identifier(column)
    if store.rows(f"SELECT 1 FROM {choices} WHERE {name} = ? LIMIT 1", [value]):
        return
    nearest = store.column(
        f"SELECT {name} FROM {choices} WHERE {name} IS NOT NULL GROUP BY 1"
        f" ORDER BY jaro_winkler_similarity(lower({name}), lower(?)) DESC, {name} LIMIT {VALUES_SHOWN + 1}",
        [value],
    )
    values = ", ".join(repr(one[:40]) for one in nearest[:VALUES_SHOWN]) + " and more" * (
        len(nearest) > VALUES_SHOWN
    )
    log.warning(
        "Nothing that is kept has %s = %r. Its values: %s.", column, value, values or "none are known"
    )
