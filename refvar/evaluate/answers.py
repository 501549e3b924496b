"""An experiment's answers slot by slot: which are unacceptable or unverified, and which a person wrote too."""

from functools import cache, partial

import numpy as np
import pandas as pd

from refvar.evaluate.target import Target
from refvar.labels.texts import Texts, beside_experiment, is_vouched_for
from refvar.maths.divergence import Floats
from refvar.resources import sql_text


def source_answers(target: Target, source: str) -> pd.DataFrame:
    return target.store.frame(sql_text("evaluate/source_answers"), {"source": source})


def _by_slot(target: Target, answers: pd.DataFrame, column: str, are_the_targets: bool = False) -> Floats:
    theirs = beside_experiment(target.store, target.source, answers)
    matched = answers[["slot", "n", "is_kept"]].assign(
        has_text=answers["text"].notna(), same=theirs["same"], kept=theirs["kept"]
    )
    with target.store.registered("matched_answers", matched):
        shares = target.store.frame(sql_text("evaluate/slot_shares"), {"are_theirs": are_the_targets})
    return shares.set_index("slot")[column].reindex(target.keys["slot"]).to_numpy(float, na_value=np.nan)


def unacceptable_by_unit(target: Target, answers: pd.DataFrame) -> Floats:
    return np.nan_to_num(_by_slot(target, answers, "unacceptable"))


def wording_match(target: Target, answers: pd.DataFrame, *, are_the_targets: bool = False) -> Floats | None:
    """`answers` have slot, text, n and is_kept. One of the target's own does not match itself."""
    return (
        _by_slot(target, answers, "wording_match", are_the_targets) if answers["text"].notna().any() else None
    )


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
