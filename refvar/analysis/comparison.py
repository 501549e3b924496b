"""Compares two sources, or filtered parts of them, category by category."""

import logging
import shlex
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sqlglot import exp

from refvar.analysis.common_ground import CommonGround, Side
from refvar.analysis.counts import Counts
from refvar.errors import RefvarError, check_at_least
from refvar.featuresets.units import Unit, unit_counts, unit_of
from refvar.maths.chance import Sample, by_chance, divergences
from refvar.maths.clusters import Cells, pooled
from refvar.maths.divergence import Floats, Integers, jsd, smoothed
from refvar.store.connection import Store
from refvar.store.results import Run, result_rows, run_name
from refvar.store.sources import kind_of

log = logging.getLogger("refvar")

# For `mismatched`, each category is paired with at most this many others.
MAX_PARTNERS = 200


@dataclass(frozen=True)
class Comparison:
    categories: pd.DataFrame
    summary: pd.DataFrame
    notices: list[str]


def _unit_sizes(ground: CommonGround, side: Side, unit: Unit) -> pd.Series:
    cells, ids = unit_counts(ground.store, unit.id(), side.condition(ground.store), ground.features.only([]))
    return pd.Series(cells.unit_sizes, ids)


def _groups_of_participants(ground: CommonGround, a: Side, b: Side) -> list[Unit] | None:
    """Each side's participants, if these are different people who mostly answered the same slots."""
    store = ground.store
    if any(kind_of(store, side.source) != "human" for side in (a, b)):
        return None
    people, slots = (
        [unit for side in (a, b) if (unit := unit_of(store, side.source, kind))]
        for kind in ("participants", "slots")
    )
    if len(people) < 2 or len(slots) < 2:
        return None

    def overlap(units: list[Unit]) -> float:
        first, second = (_unit_sizes(ground, side, unit) for side, unit in zip((a, b), units, strict=True))
        return min(
            own[own.index.isin(other.index)].sum() / own.sum()
            for own, other in ((first, second), (second, first))
        )

    # Two experiments may both number their participants from 1.
    return people if overlap(slots) > 0.5 and (a.source != b.source or not overlap(people)) else None


def _samples(
    ground: CommonGround, sides: tuple[Side, Side], counts: list[Counts], categories: pd.Series
) -> tuple[list[Sample], list[Unit | None]]:
    """Both sides' counts in these categories. Units of one kind and id are the same unit, apart from participants."""
    store, found = ground.store, {}
    groups = _groups_of_participants(ground, *sides)
    units: list[Unit | None] = [*groups] if groups else [unit_of(store, side.source) for side in sides]
    for place, (side, unit) in enumerate(zip(sides, units, strict=True)):
        if unit:
            cells, ids = unit_counts(store, unit.id(), side.condition(store), ground.features)
            found[place] = cells, f"{place if groups else unit.name} " + ids
    all_ids, samples = pd.Index(sorted({one for _, ids in found.values() for one in ids})), []
    for place, own in enumerate(counts):
        row = pd.Index(categories).get_indexer(pd.Index(own.keys["category"]))
        sample = Sample(pooled(ground.in_shared_forms(own.n), row, len(categories)), None)
        if place in found:
            cells, ids = found[place]
            unit_numbers, n = all_ids.get_indexer(ids)[cells.unit], ground.in_shared_forms(cells.n)
            sample = sample._replace(
                cells=Cells(unit_numbers, row[cells.category], n, len(all_ids), len(categories))
            )
        samples.append(sample)
    return samples, units


def _mismatched(a: Integers, b: Integers, weights: Floats, random: np.random.Generator) -> Floats:
    """The mean JSD between different categories, under each column of weights."""
    first, second = smoothed(a), smoothed(b)
    sums, totals = np.zeros((2, weights.shape[1]))
    for shift in 1 + random.permutation(len(a) - 1)[:MAX_PARTNERS]:
        paired = weights * np.roll(weights, shift, axis=0)
        sums, totals = sums + jsd(first, np.roll(second, shift, axis=0)) @ paired, totals + paired.sum(axis=0)
    return sums / np.where(totals > 0, totals, np.nan)


def _means(values: Floats, weights: Floats) -> Floats:
    """Over the categories that are compared. If there is none, nothing differs."""
    return np.nan_to_num(values) @ weights / np.maximum(~np.isnan(values) @ weights, 1)


def _as_jsd(simulated: Floats, real: Floats, real_jsd: Floats) -> Floats:
    """A simulation may measure a distance that is only near the JSD. The real sides give the rate between the two."""
    return np.minimum(simulated * np.divide(real_jsd, real, out=np.ones_like(real), where=real > 1e-12), 1)


def _against_chance(a: Sample, b: Sample, min_count: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The JSD beside what chance would give: for each category, and as means."""
    observed, random = divergences(a.n, b.n, min_count), np.random.default_rng(seed)
    compared = ~np.isnan(observed)
    if not compared.any():
        raise RefvarError(
            f"The two sides share no category with at least {min_count} on each. Use fewer features."
        )
    weights = np.column_stack([np.ones(len(a.n)), (a.n + b.n).sum(axis=1)])
    # The real arrangement is one of those that chance can give.
    batches = by_chance(a, b, min_count, random)
    [real] = next(batches)
    means, sums, times = [_means(real[None], weights)], real, compared.astype(int)
    for batch in batches:
        means.append(_means(batch, weights))
        sums, times = sums + np.nansum(batch, axis=0), times + (~np.isnan(batch)).sum(axis=0)
    observed_means = _means(observed, weights)
    chance = _as_jsd(np.concatenate(means), means[0][0], observed_means)
    by_category = {"jsd": observed, "sampling_alone": _as_jsd(sums / np.maximum(times, 1), real, observed)}
    summary = {
        "mean_over": ["categories", "mentions"],
        "jsd": observed_means,
        "sampling_alone": chance.mean(axis=0),
        "sampling_high": np.quantile(chance, 0.95, axis=0),
        "p_value": (chance >= observed_means - 1e-12).mean(axis=0),
        "mismatched": _mismatched(a.n[compared], b.n[compared], weights[compared], random),
        "categories": compared.sum(),
        "n_a": a.n[compared].sum(),
        "n_b": b.n[compared].sum(),
    }
    return pd.DataFrame(by_category), pd.DataFrame(summary)


def _warn_of_overlap(store: Store, a: Side, b: Side, ground: CommonGround) -> None:
    both = exp.and_(a.condition(store), b.condition(store))
    cells, _ = unit_counts(store, exp.Literal.string(""), both, ground.features.only([]))
    if cells.n.size:
        log.warning(
            "%d are on both sides, which makes them look alike. Make the conditions exclusive.", cells.n.sum()
        )


def compare(store: Store, a: Side, b: Side, min_count: int = 1, seed: int = 0) -> Comparison:
    check_at_least("The minimum count", min_count, 1)
    ground = CommonGround(store, a, b)
    if a.source == b.source:
        _warn_of_overlap(store, a, b, ground)
    counts = [side.counts(store, ground.features) for side in (a, b)]
    keys = (
        pd.concat([own.keys for own in counts])
        .drop_duplicates("category")
        .sort_values("category", ignore_index=True)
    )
    (first, second), units = _samples(ground, (a, b), counts, keys["category"])
    by_category, summary = _against_chance(first, second, min_count, seed)

    n_a, n_b = first.n.sum(axis=1), second.n.sum(axis=1)
    coverage = np.select(
        [n_b == 0, n_a == 0, np.minimum(n_a, n_b) < min_count], ["only_a", "only_b", "too_few"], "compared"
    )
    table = keys.assign(coverage=coverage, n_a=n_a, n_b=n_b).join(by_category)
    for column, form in enumerate(ground.forms):
        table[f"{form}_a"], table[f"{form}_b"] = first.n[:, column], second.n[:, column]
    table = table[n_a + n_b > 0].assign(is_lower_bound=None in units)
    summary = summary.assign(
        **{name: int((table["coverage"] == name).sum()) for name in ("only_a", "only_b", "too_few")},
        features_left_out=", ".join(ground.features_left_out),
        forms_left_out=", ".join(ground.forms_left_out),
        resampled=", ".join(dict.fromkeys(unit.name if unit else "mentions" for unit in units)),
        is_lower_bound=None in units,
    )
    ordered = table.sort_values(
        ["coverage", "jsd", "category"], ascending=[True, False, True], ignore_index=True
    )
    return Comparison(ordered, summary, ground.notices)


def comparison_run(store: Store, a: str, b: str, seed: int) -> Run:
    found = compare(store, Side(a), Side(b), seed=seed)
    means = (
        "a b mean_over jsd sampling_alone sampling_high p_value mismatched categories n_a n_b only_a only_b"
        " features_left_out resampled is_lower_bound"
    )
    compared = found.categories[found.categories["coverage"] == "compared"]
    results = {
        "run_comparisons": result_rows(found.summary.assign(a=a, b=b), means),
        "run_compared_categories": result_rows(compared, "category n_a n_b jsd sampling_alone"),
    }
    return Run(
        run_name(store, "compare", shlex.join([a, b])), [a, b], seed, {"left_out": found.notices}, [results]
    )
