"""Compares the rate of a yes-or-no column, with intervals that take the document as the unit."""

import logging

import numpy as np
import pandas as pd
from scipy import stats
from sqlglot import exp

from refvar.compare.common_ground import Side
from refvar.db.connection import Store
from refvar.db.sources import corpus_of
from refvar.errors import RefvarError
from refvar.features.source_columns import SourceColumns
from refvar.features.units import unit_of
from refvar.maths.intervals import TAIL
from refvar.resources import sql_text

log = logging.getLogger("refvar")

YES, NO = ["true", "yes", "y", "1"], ["false", "no", "n", "0"]


def _by_unit(store: Store, side: Side, rate: str) -> tuple[pd.DataFrame, str]:
    """How many say yes, and their total, by the id of a unit. Without units, there is one row."""
    columns, unit = SourceColumns(store, side.source, side.where), unit_of(store, side.source)
    [answer] = columns.written(rate, limit=1).values()
    known = exp.Coalesce(this=exp.cast(answer, "TEXT"), expressions=[exp.Literal.string("unknown")])
    tally = columns.tally({"answer": known, "unit": unit.id() if unit else exp.Literal.string("")})
    values = {value.lower() for value in tally["answer"].cat.categories} - {"unknown"}
    if others := sorted(values - {*YES, *NO}):
        raise RefvarError(
            f"{rate} is no yes-or-no column: it has {others[0]!r}. Write a condition, as in x = 'a'."
        )
    if not values:
        raise RefvarError(f"{side} has no value of {rate}.")
    with store.registered("answers", tally.astype({"answer": str, "unit": str})):
        counts = store.frame(sql_text("compare/rate_counts"), {"yes": YES})
    # Units are paired between the sides only where they are the same ones.
    owner = corpus_of(store, side.source) or side.source
    return counts.set_index(f"{owner}/" + counts["unit"]), unit.name if unit else "rows"


def _wilson(p: float, size: float, reach: float) -> tuple[float, float]:
    middle, spread = p + reach**2 / (2 * size), reach * np.sqrt(p * (1 - p) / size + reach**2 / (4 * size**2))
    return max(0, (middle - spread) / (1 + reach**2 / size)), min(
        1, (middle + spread) / (1 + reach**2 / size)
    )


def compare_rates(store: Store, a: Side, b: Side, rate: str) -> pd.DataFrame:
    """A row for each side, and one for a less b."""
    rows, parts, variances, freedoms = [], [], [], []
    for side in (a, b):
        counts, unit = _by_unit(store, side, rate)
        n, units = counts["total"].sum(), len(counts)
        p = counts["yes"].sum() / n
        parts.append((counts["yes"] - p * counts["total"]) / n * np.sqrt(units / max(units - 1, 1)))
        if units < 2:
            log.warning(
                "%s has no two documents, so its interval takes rows to be independent: a lower bound.", side
            )
            unit, size, freedom = "rows", n, np.inf
        else:
            # Without variation, each unit is one piece of evidence.
            size = min(n, p * (1 - p) / max((parts[-1] ** 2).sum(), 1e-300)) if 0 < p < 1 else units
            freedom = min(units, n**2 / (counts["total"] ** 2).sum() + 1) - 1
        low, high = _wilson(p, size, stats.t.isf(TAIL, freedom))
        shrunk = p if 0 < p < 1 else (p * size + 0.5) / (size + 1)
        variances.append(shrunk * (1 - shrunk) / size)
        freedoms.append(freedom)
        rows.append({"side": str(side), "n": int(n), "rate": p, "low": low, "high": high, "resampled": unit})
    if not any(row["rate"] for row in rows):
        raise RefvarError(f"{rate} is true of no row on either side. Check how its values are spelt.")
    shared = parts[0].mul(parts[1], fill_value=0).sum()
    error = np.sqrt(max(sum(variances) - 2 * shared, 1e-12))
    # Welch and Satterthwaite's degrees of freedom.
    freedom = min(sum(variances) ** 2 / max(np.sum(np.square(variances) / freedoms), 1e-300), 1e9)
    freedom = min(freedom, max(freedoms)) if shared else freedom
    difference, reach = rows[0]["rate"] - rows[1]["rate"], stats.t.isf(TAIL, freedom) * error
    interval = {"low": max(-1, difference - reach), "high": min(1, difference + reach)}
    p_value = 2 * stats.t.sf(abs(difference) / error, freedom)
    rows.append({"side": "difference", "rate": difference, **interval, "p_value": p_value})
    return pd.DataFrame(rows).astype({"n": "Int64"})
