"""What becomes of a stored feature set whose definition this release reads more strictly, or counts differently."""

import logging

from sqlglot import exp

from refvar.featuresets.definition import FeatureSet
from refvar.store.connection import Store, identifier

log = logging.getLogger("refvar")


def _values(features: FeatureSet) -> list[exp.Expr]:
    return [
        *features.features.values(),
        exp.Coalesce(this=features.filter_reason(), expressions=[exp.Literal.string("")]),
    ]


def failing_sources(store: Store, features: FeatureSet) -> list[str]:
    """The sources that the set cannot count. It is found without an error, which would end the upgrade."""
    fails = " OR ".join(f"try({value.sql('duckdb')}) IS NULL" for value in _values(features))
    return store.column(f"SELECT DISTINCT source FROM contexts WHERE {fails} ORDER BY source")


def tally_digests(store: Store, name: str, features: FeatureSet) -> dict[str, int]:
    """By source, a number that changes with the set's stored counts."""
    if not store.has_table(store.schema_of(name), "stored_tallies"):
        return {}
    columns = ", ".join(map(identifier, features.features))
    return dict(
        store.rows(
            f"SELECT source, sum(hash({columns}, fine_form, excluded = 'filtered') * n::HUGEINT)"
            f" FROM {identifier(store.schema_of(name))}.stored_tallies GROUP BY source"
        )
    )


def outdate_results(store: Store, name: str, before: dict[str, int], after: dict[str, int]) -> None:
    """Results that rest on other counts are kept, but no longer shown as current."""
    if changed := sorted(source for source in after if before.get(source, after[source]) != after[source]):
        log.warning(
            "The feature set %s now reads numbers and missing values otherwise, which corrects its counts of %s. "
            "Run again whatever you computed with it.",
            *(name, ", ".join(changed)),
        )
    if outdated := [source for source in before if before[source] != after.get(source)]:
        store.execute(
            "UPDATE run_sources SET fingerprint = 'outdated' WHERE source IN ?"
            " AND run IN (SELECT run FROM run_records WHERE feature_set = ?)",
            [outdated, name],
        )
