"""Compares two sources, or filtered parts of them, category by category."""

import logging
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sqlglot import exp

from refvar.compare.common_ground import CommonGround, Side
from refvar.compare.counts import Counts
from refvar.db.connection import Store
from refvar.db.results import Run, result_rows, run_name
from refvar.db.sources import kind_of
from refvar.errors import RefvarError, check_at_least
from refvar.features.units import ByUnit, counts_by_each_unit, unit_counts
from refvar.maths.chance import Sample, by_chance, divergences
from refvar.maths.clusters import Cells, joined, pooled
from refvar.maths.divergence import Floats, Integers, jsd, smoothed

log = logging.getLogger("refvar")

# For `mismatched`, each category is paired with at most this many others.
MAX_PARTNERS = 200
FEW_UNITS = 10


@dataclass(frozen=True)
class Comparison:
    categories: pd.DataFrame
    summary: pd.DataFrame
    notices: list[str]


def _each_unit(ground: CommonGround, side: Side, *kinds: str) -> Iterator[ByUnit]:
    condition = side.condition(ground.store)
    return counts_by_each_unit(
        ground.store, side.source, *kinds, condition=condition, features=ground.features
    )


def _shared_share(a: ByUnit, b: ByUnit) -> float:
    """How much of a side is in units that the other has too, for the side of which that is less."""
    return min(
        own.cells.unit_sizes[own.ids.isin(other.ids)].sum() / own.cells.n.sum()
        for own, other in ((a, b), (b, a))
    )


def _units(ground: CommonGround, a: Side, b: Side) -> Sequence[ByUnit | None]:
    """Participants, if the sides are different people who mostly had the same slots. Else the largest that vary."""
    if all(kind_of(ground.store, side.source) == "human" for side in (a, b)):
        people, slots = (
            [*_each_unit(ground, a, kind), *_each_unit(ground, b, kind)] for kind in ("participants", "slots")
        )
        is_one_task = len(people) == len(slots) == 2 and _shared_share(*slots) > 0.5
        # Two experiments may both number their participants from 1.
        if is_one_task and (a.source != b.source or not _shared_share(*people)):
            return [one._replace(ids=f"{place} " + one.ids) for place, one in enumerate(people)]
    found = [
        next((one for one in _each_unit(ground, side) if one.vary_within_a_category), None) for side in (a, b)
    ]
    # One document can still be set against many.
    return [
        own or (other and next(_each_unit(ground, side, other.unit.name), None))
        for side, own, other in zip((a, b), found, found[::-1], strict=True)
    ]


def _samples(
    ground: CommonGround, counts: list[Counts], units: Sequence[ByUnit | None], categories: pd.Series
) -> Iterator[Sample]:
    """Each side's counts in these categories. Units of one kind and id are the same unit."""
    all_ids = pd.Index(sorted({f"{one.unit.name} {id}" for one in units if one for id in one.ids}))
    if 0 < len(all_ids) < FEW_UNITS:
        name = next(one.unit.name for one in units if one)
        log.warning("With only %d %s, even a large difference may be due to chance.", len(all_ids), name)
    for own, by_unit in zip(counts, units, strict=True):
        row, cells = pd.Index(categories).get_indexer(pd.Index(own.keys["category"])), None
        if by_unit:
            unit, found = all_ids.get_indexer(f"{by_unit.unit.name} " + by_unit.ids), by_unit.cells
            cells = Cells(
                unit[found.unit],
                row[found.category],
                ground.in_shared_forms(found.n),
                len(all_ids),
                len(categories),
            )
        yield Sample(pooled(ground.in_shared_forms(own.n), row, len(categories)), cells)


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
    if a.cells and b.cells:
        # A category that lies in a single unit shows nothing of how units vary.
        both, _ = joined([a.cells, b.cells])
        by_category["sampling_alone"][np.bincount(both.category, minlength=len(a.n)) < 2] = np.nan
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
    units = _units(ground, a, b)
    first, second = _samples(ground, counts, units, keys["category"])
    by_category, summary = _against_chance(first, second, min_count, seed)

    n_a, n_b = first.n.sum(axis=1), second.n.sum(axis=1)
    coverage = np.select(
        [n_b == 0, n_a == 0, np.minimum(n_a, n_b) < min_count], ["only_a", "only_b", "too_few"], "compared"
    )
    table = keys.assign(coverage=coverage, n_a=n_a, n_b=n_b).join(by_category)
    for column, form in enumerate(ground.forms):
        table[f"{form}_a"], table[f"{form}_b"] = first.n[:, column], second.n[:, column]
    table = table[n_a + n_b > 0].assign(is_lower_bound=not all(units))
    summary = summary.assign(
        **{name: int((table["coverage"] == name).sum()) for name in ("only_a", "only_b", "too_few")},
        features_left_out=", ".join(ground.features_left_out),
        forms_left_out=", ".join(ground.forms_left_out),
        resampled=", ".join(dict.fromkeys(one.unit.name if one else "mentions" for one in units)),
        is_lower_bound=not all(units),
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
    compared = found.categories.dropna(subset="sampling_alone")
    results = {
        "run_comparisons": result_rows(found.summary.assign(a=a, b=b), means),
        "run_compared_categories": result_rows(compared, "category n_a n_b jsd sampling_alone"),
    }
    return Run(
        run_name(store, "compare", shlex.join([a, b])), [a, b], seed, {"left_out": found.notices}, [results]
    )
