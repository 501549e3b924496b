"""Compares two sources, or filtered parts of them, category by category."""

import logging
import shlex
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sqlglot import exp

from refvar.analysis.counts import Counts, as_counts
from refvar.errors import RefvarError, check_at_least
from refvar.featuresets.definition import FeatureSet, stored_feature_set
from refvar.featuresets.instantiate import counted_live
from refvar.maths.divergence import Floats, Integers, jsd, smoothed
from refvar.models.splits import MAX_EXACT_TOTAL
from refvar.store.connection import Store, literal
from refvar.store.results import Run, result_rows, run_name
from refvar.store.sources import kind_of

log = logging.getLogger("refvar")

SIMULATIONS = 200


@dataclass(frozen=True)
class Side:
    source: str
    where: str | None = None

    def __str__(self) -> str:
        return f"{self.source} where {self.where}" if self.where else self.source


@dataclass(frozen=True)
class Comparison:
    categories: pd.DataFrame
    summary: pd.DataFrame


def _query(store: Store, side: Side, everything: FeatureSet, features: FeatureSet) -> str:
    query = f"SELECT * FROM category_counts WHERE source = {literal(side.source)} ORDER BY category, form"
    if not side.where and features == everything:
        return query
    condition: exp.Expr = exp.column("source").eq(side.source)
    if side.where:
        condition = exp.and_(condition, everything.condition(store, side.where))
    return counted_live(query, features, condition)


def _lacks(counts: Counts, feature: str) -> bool:
    # Without paragraphs a corpus still knows its first mentions, but that is not having the feature.
    values = set(counts.keys[feature])
    return "unknown" in values and values <= {"unknown", "first_mention"}


def _redealt(a: Integers, b: Integers, random: np.random.Generator) -> Floats:
    """JSD when each category's mentions are dealt to the two sides at random: a row a simulation."""
    divergences = []
    for first, both in zip(a, a + b, strict=True):
        if both.sum() < MAX_EXACT_TOTAL:
            dealt = random.multivariate_hypergeometric(both, first.sum(), SIMULATIONS)
            rest = both - dealt
        else:
            dealt, rest = (
                random.multinomial(n, both / both.sum(), SIMULATIONS)
                for n in (first.sum(), (both - first).sum())
            )
        divergences.append(jsd(smoothed(dealt), smoothed(rest)))
    return np.array(divergences).T


def _summary(a: Integers, b: Integers, by_chance: Floats) -> pd.DataFrame:
    first, second = smoothed(a), smoothed(b)
    rows = []
    for mean_over, weights in (
        ("categories", np.ones(len(a))),
        ("mentions", (a + b).sum(axis=1).astype(float)),
    ):
        matched, chance = jsd(first, second), np.average(by_chance, axis=1, weights=weights)
        crossed = sum(w * (jsd(row, second) @ weights) for row, w in zip(first, weights, strict=True))
        other_pairs = weights.sum() ** 2 - weights @ weights
        rows.append(
            {
                "mean_over": mean_over,
                "jsd": np.average(matched, weights=weights),
                "sampling_alone": chance.mean(),
                "sampling_high": np.quantile(chance, 0.95),
                "mismatched": (crossed - matched @ weights**2) / other_pairs if other_pairs else np.nan,
                "categories": len(a),
                "n_a": a.sum(),
                "n_b": b.sum(),
            }
        )
    return pd.DataFrame(rows)


def _tabulated(sides: list[Counts], min_count: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    keys = pd.concat([side.keys for side in sides]).drop_duplicates("category").sort_values("category")
    rows = [side.rows_of("category", keys["category"]) for side in sides]
    a, b = (np.where(at[:, None] < 0, 0, side.n[at]) for side, at in zip(sides, rows, strict=True))
    n_a, n_b = a.sum(axis=1), b.sum(axis=1)
    status = np.select(
        [n_b == 0, n_a == 0, np.minimum(n_a, n_b) < min_count], ["only_a", "only_b", "too_few"], "compared"
    )
    compared = status == "compared"
    if not compared.any():
        raise RefvarError(
            f"The two sides share no category with at least {min_count} on each. Use fewer features."
        )
    by_chance = _redealt(a[compared], b[compared], np.random.default_rng(seed))
    table = keys.assign(coverage=status, n_a=n_a, n_b=n_b, jsd=np.nan, sampling_alone=np.nan)
    table.loc[compared, "jsd"] = jsd(smoothed(a[compared]), smoothed(b[compared]))
    table.loc[compared, "sampling_alone"] = by_chance.mean(axis=0)
    for column, form in enumerate(sides[0].forms):
        table[f"{form}_a"], table[f"{form}_b"] = a[:, column], b[:, column]
    unmatched = {name: int((status == name).sum()) for name in ("only_a", "only_b", "too_few")}
    ordered = table.sort_values(
        ["coverage", "jsd", "category"], ascending=[True, False, True], ignore_index=True
    )
    return ordered, _summary(a[compared], b[compared], by_chance).assign(**unmatched)


def compare(store: Store, a: Side, b: Side, min_count: int = 1, seed: int = 0) -> Comparison:
    check_at_least("The minimum count", min_count, 1)
    everything = stored_feature_set(store, store.feature_set)

    def read(features: FeatureSet) -> list[Counts]:
        return [
            as_counts(store, store.frame(_query(store, side, everything, features)), str(side))
            for side in (a, b)
        ]

    for side in (a, b):
        kind_of(store, side.source)
    sides = read(everything)
    if a.source == b.source:
        both = Side(a.source, " AND ".join(f"({side.where or 'TRUE'})" for side in (a, b)))
        if shared_count := store.frame(_query(store, both, everything, everything))["n"].sum():
            log.warning(
                "%d are on both sides, which makes them look alike. Make the conditions exclusive.",
                shared_count,
            )
    left_out = [name for name in everything.features if any(_lacks(side, name) for side in sides)]
    if left_out:
        shared = [name for name in everything.features if name not in left_out]
        if not shared:
            raise RefvarError(f"{a} and {b} have no feature in common.")
        log.warning(
            "One side lacks %s, so the comparison uses only %s.", ", ".join(left_out), ", ".join(shared)
        )
        sides = read(everything.only(shared))
    categories, summary = _tabulated(sides, min_count, seed)
    return Comparison(categories, summary.assign(features_left_out=", ".join(left_out)))


def comparison_run(store: Store, a: str, b: str, seed: int) -> Run:
    found = compare(store, Side(a), Side(b), seed=seed)
    means = (
        "a b mean_over jsd sampling_alone sampling_high mismatched categories n_a n_b only_a only_b"
        " features_left_out"
    )
    compared = found.categories[found.categories["coverage"] == "compared"]
    results = {
        "run_comparisons": result_rows(found.summary.assign(a=a, b=b), means),
        "run_compared_categories": result_rows(compared, "category n_a n_b jsd sampling_alone"),
    }
    return Run(run_name(store, "compare", shlex.join([a, b])), [a, b], seed, {}, [results])
