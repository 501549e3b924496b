"""An experiment's answers slot by slot: which are unacceptable or unverified, and which a person wrote too."""

from functools import cache, partial

import numpy as np
import pandas as pd

from refvar.analysis.scoring.target import Target
from refvar.answers.texts import Texts
from refvar.answers.wordings import beside_experiment, is_vouched_for
from refvar.maths.clusters import pooled
from refvar.maths.divergence import Floats
from refvar.resources import sql_text


def source_answers(target: Target, source: str) -> pd.DataFrame:
    return target.store.frame(sql_text("analysis/source_answers"), {"source": source})


def by_unit(target: Target, slots: pd.Series, values: Floats) -> Floats:
    """Sums over the answers to each slot of the target."""
    unit = target.observed.rows_of("slot", slots)
    return pooled(values[unit >= 0], unit[unit >= 0], len(target.keys))


def unacceptable_by_unit(target: Target, answers: pd.DataFrame) -> Floats:
    return by_unit(target, answers["slot"], (answers["n"] * ~answers["is_kept"]).to_numpy(float))


def wording_match(target: Target, answers: pd.DataFrame, *, are_the_targets: bool = False) -> Floats | None:
    """`answers` have slot, text and n, unacceptable ones too. One of the target's own does not match itself."""
    answers = answers.dropna(subset="text")
    if answers.empty:
        return None
    theirs = beside_experiment(target.store, target.source, answers)
    itself = answers["is_kept"].astype(float) if are_the_targets else 0
    chance = ((theirs["same"] - itself) / (theirs["kept"] - itself)).to_numpy(float)
    weights = answers["n"].to_numpy(float) * np.isfinite(chance)
    matches, totals = (
        by_unit(target, answers["slot"], weights * part) for part in (np.nan_to_num(chance), 1)
    )
    return matches / np.where(totals > 0, totals, np.nan)


def unverified_share(target: Target, answers: pd.DataFrame) -> float:
    """The share of the strings that are kept, though no person's kept answer and no rule shows that they refer.

    The rules cannot tell `the banana` from `the chairman`, so they let any description pass.
    """
    answers = answers[answers["text"].notna() & answers["slot"].isin(target.keys["slot"])]
    if not answers["n"].sum():
        return np.nan
    theirs = beside_experiment(target.store, target.source, answers)
    texts = Texts.of_experiment(target.store, target.source)
    if theirs["kept"].isna().all() and not texts.gaps:
        return np.nan
    new, vouches = answers[answers["is_kept"] & (theirs["same"] == 0)], cache(partial(is_vouched_for, texts))
    doubtful = (n for slot, text, n in new[["slot", "text", "n"]].to_numpy() if not vouches(slot, text))
    return float(sum(doubtful) / answers["n"].sum())
