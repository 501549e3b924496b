"""A forward search for the features that make good categories, by log-loss held out by document.

A mention is predicted from its category's counts in the other documents. As in the shrunk_distribution view, these
are shrunk toward a coarser category, here the one without the newest feature:
p = (same form + strength * coarser p) / (any form + strength).
"""

import logging
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from refvar.analysis.explain.candidates import HELD_OUT, candidates
from refvar.analysis.explain.tally import SourceColumns
from refvar.errors import RefvarError
from refvar.featuresets.units import Unit, unit_of
from refvar.maths.divergence import Floats, Integers
from refvar.progress import tracked
from refvar.resources import sql_text
from refvar.store.connection import Store
from refvar.vocabulary import STANDARD_INVENTORY

log = logging.getLogger("refvar")

STRENGTHS = (1, 2, 4, 8, 16, 32, 64)
# The coarser category gets only these, in the overall shares. So a search does not go on into ever sparser categories.
PSEUDO_MENTIONS = 2
FEW_DOCUMENTS = 10
SUGGESTED_NAME = "suggested"


@dataclass(frozen=True)
class Scored:
    """For each row of the tally: its category, its form's probability, and the held-out counts behind that."""

    categories: Integers
    p: Floats
    same_form: Floats
    any_form: Floats
    log_loss: float


class HoldingOut:
    def __init__(self, columns: SourceColumns, tally: pd.DataFrame, unit: Unit | None) -> None:
        self.store, self.n = columns.store, tally["n"].to_numpy()
        self.forms = tally["form"].cat.codes.to_numpy()
        count = tally[HELD_OUT].nunique() if unit else 0
        self.documents = pd.factorize(tally[HELD_OUT])[0] if count > 1 else None
        if not unit or count < 2:
            log.warning(
                "%s has under two documents, so single %s are held out. That overrates what varies by text.",
                columns.source,
                columns.unit,
            )
        elif count < FEW_DOCUMENTS:
            log.warning(
                "With only %d %s the errors are wide, so the search may stop early.", count, unit.name
            )

    def scored(self, categories: Integers, coarser_p: Floats) -> Scored:
        rows = pd.DataFrame(
            {"category": categories, "form": self.forms, "n": self.n, "place": range(len(self.n))}
        )
        with self.store.registered(
            "coded_rows", rows.assign(document=0 if self.documents is None else self.documents)
        ):
            held_out = self.store.frame(
                sql_text("analysis/explain/held_out_counts"), {"by_document": self.documents is not None}
            )
        same_form, any_form = held_out.to_numpy().T
        tried = ((same_form + strength * coarser_p) / (any_form + strength) for strength in STRENGTHS)
        scores = (
            Scored(categories, p, same_form, any_form, float(np.average(-np.log2(p), weights=self.n)))
            for p in tried
        )
        return min(scores, key=lambda scored: round(scored.log_loss, 10))

    def error_of_gain(self, before: Scored, after: Scored) -> float:
        """Half the width of a 95% interval, with what is held out together as the independent unit."""
        deviations = np.log2(after.p / before.p) - (before.log_loss - after.log_loss)
        if self.documents is None:
            units, squares = self.n.sum(), self.n @ deviations**2
        else:
            sums = np.bincount(self.documents, self.n * deviations)
            units, squares = len(sums), sums @ sums
        return float(stdtrit(units - 1, 0.975) * np.sqrt(squares * units / (units - 1)) / self.n.sum())


class Tried(NamedTuple):
    feature: str
    categories: int
    log_loss: float
    gain: float = np.nan
    error: float = np.nan
    added: bool = False


def _next_steps(
    holding_out: HoldingOut, features: pd.DataFrame, current: Scored, overall: Scored
) -> Iterator[tuple[Tried, Scored]]:
    coarser_p = (current.same_form + PSEUDO_MENTIONS * overall.p) / (current.any_form + PSEUDO_MENTIONS)
    for name in tracked(list(features), "Trying features"):
        codes = features[name].cat.codes.to_numpy()
        categories, distinct = pd.factorize(current.categories * (int(codes.max()) + 1) + codes)
        # A feature that divides no category is no new feature.
        if len(distinct) > current.categories.max() + 1:
            scored = holding_out.scored(categories, coarser_p)
            gain, error = current.log_loss - scored.log_loss, holding_out.error_of_gain(current, scored)
            yield Tried(name, len(distinct), scored.log_loss, gain, error, gain > error), scored


def _command(columns: SourceColumns, definitions: list[str]) -> str:
    name = columns.store.free_feature_set_name(SUGGESTED_NAME)
    words = ["refvar", "features", "add", name, "--by", ", ".join(definitions)]
    if columns.feature_set.inventory != STANDARD_INVENTORY:
        words += ["--forms", columns.feature_set.inventory]
    if columns.features_condition:
        words += ["--where", columns.features_condition]
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    # SQL is full of single quotes, which are unreadable when escaped.
    return f'"{word}"' if "'" in word and not set(word) & set('"$`\\!') else shlex.quote(word)


def suggest_features(store: Store, source: str, listed: str | None) -> pd.DataFrame:
    columns, unit = SourceColumns(store, source, None), unit_of(store, source)
    definitions, tally = candidates(columns, listed, unit)
    if tally["form"].nunique() < 2:
        raise RefvarError(f"{source} has one form only, so no feature can predict it.")
    if not definitions:
        raise RefvarError(
            f"No feature is left to try on {source}: each has one value, varies within a slot or gives the form away."
        )
    holding_out, size = HoldingOut(columns, tally, unit), len(tally)
    overall = holding_out.scored(np.zeros(size, dtype=np.int64), np.full(size, 1 / tally["form"].nunique()))
    current, rows = overall, [Tried("(none)", 1, overall.log_loss)]
    while True:
        untried = [name for name in definitions if name not in (row.feature for row in rows)]
        steps = _next_steps(holding_out, tally[untried], current, overall)
        if not (best := max(steps, key=lambda step: (step[0].added, round(step[0].gain, 10)), default=None)):
            break
        rows.append(best[0])
        if not best[0].added:
            break
        current = best[1]
    table = pd.DataFrame(rows).assign(definition=[definitions.get(row.feature) for row in rows])
    by = [definitions[row.feature] for row in rows if row.added]
    table.attrs = {"by": by, "command": _command(columns, by) if by else None}
    return table
