"""Saves a leaderboard under a name, and tests whether systems got worse since such a run."""

import logging
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from refvar.db.connection import Store
from refvar.db.results import Run, result_rows
from refvar.errors import RefvarError, WorseError
from refvar.evaluate.leaderboard import SIGNIFICANCE, UNLIKE_SIZES, Scoring
from refvar.evaluate.target import Scored, Target
from refvar.files.formats import Table
from refvar.maths.divergence import Floats
from refvar.maths.intervals import holm

log = logging.getLogger("refvar")

# How refvar names the runs that it stores by itself, such as explain:wsj.
OWN_RUN = re.compile(r"papers$|(compare|curve|evaluate|explain|hypotheses|train)\b[^:]*:")
MAX_NAME_LENGTH = 200


def check_run_name(run: str) -> None:
    if not run.strip() or not run.isprintable() or len(run) > MAX_NAME_LENGTH:
        raise RefvarError(f"A run's name must be 1 to {MAX_NAME_LENGTH} printable characters.")
    if OWN_RUN.match(run):
        raise RefvarError(f"refvar gives names like {run} to its own results. Choose another.")


def check_earlier_run(store: Store, run: str, against: str) -> None:
    saved = dict(store.rows("SELECT run, against FROM run_evaluations ORDER BY run_number DESC"))
    if run not in saved:
        latest = ", ".join(list(saved)[:10]) or "none yet; add --save RUN"
        raise RefvarError(f"There is no saved run named {run!r}. The latest: {latest}.")
    if saved[run] != against:
        raise RefvarError(f"The run {run} was scored against {saved[run]}, and not {against}.")


def _unit_ids(target: Target) -> pd.Series:
    """A tally has no id, and goes by all that describes it."""
    if target.is_experiment:
        return target.keys["slot"]
    parts = target.keys[["document", "refvar_speaker", "genre"]].astype("string")
    described = target.keys["category"].astype("string").str.cat(parts, sep=" / ", na_rep="")
    return target.keys["mention"].astype("string").fillna(described)


def _predictions(row: Scored, target: Target) -> pd.DataFrame:
    assert row.p is not None
    wide = pd.DataFrame(row.p, columns=target.forms).assign(
        refvar_unit=_unit_ids(target), refvar_samples=np.nan if row.samples is None else row.samples
    )
    long = wide[~np.isnan(row.jsd)].melt(
        ["refvar_unit", "refvar_samples"], var_name="form", value_name="refvar_p"
    )
    return long.rename(columns=lambda name: name.removeprefix("refvar_")).assign(predictor=row.name)


def save_scores(scoring: Scoring, run: str) -> None:
    """A run that is saved again keeps its place among the others."""
    target, store, board = scoring.target, scoring.target.store, scoring.leaderboard()
    earlier = store.value("SELECT run_number FROM run_evaluations WHERE run = ?", [run])
    number = earlier or store.value("SELECT coalesce(max(run_number), 0) + 1 FROM run_evaluations")
    results = {
        "run_evaluations": [{"run_number": number, "against": target.source}],
        "run_leaderboards": result_rows(board, " ".join(["position", *board.columns])),
    }
    with store.transaction():
        Run(run, [target.source], scoring.seed, {"resamples": scoring.resamples}, [results]).save(store)
        for row in scoring.systems():
            with store.registered("new_predictions", _predictions(row, target)):
                store.execute(
                    "INSERT INTO run_predictions BY NAME SELECT ? AS run, * FROM new_predictions", [run]
                )
    log.info("Saved the run %s%s.", run, ", in place of the earlier one" * bool(earlier))


def _scored_again(target: Target, run: str, name: str) -> Scored:
    """The saved predictions against the target as it is now, so that new answers there pass for no change."""
    saved = target.store.frame("FROM run_predictions WHERE run = ? AND predictor = ?", [run, name])
    if (forms := sorted(set(saved["form"]))) != sorted(target.forms):
        raise RefvarError(
            f"The run {run} predicted the forms {', '.join(forms)}. Give the --features that it had."
        )
    by_unit = saved.pivot(index="unit", columns="form", values=["p", "samples"]).reindex(_unit_ids(target))
    samples = by_unit["samples"].iloc[:, 0].to_numpy(float)
    p = by_unit["p"][target.forms].to_numpy(float)
    if np.isnan(p).all():
        raise RefvarError(f"The run {run} has none of the {target.unit} that {target.source} has now.")
    return target.scored(name, "", p, None if np.isnan(samples).all() else samples)


def _fair_measure(scoring: Scoring, now: Scored, before: Scored) -> str:
    """JSD rises as samples get fewer, though the system is the same."""
    fewest, most = sorted(np.inf if row.samples is None else np.nanmean(row.samples) for row in (now, before))
    if most <= UNLIKE_SIZES * fewest:
        return "jsd"
    if np.isnan(scoring.values(now, "squared_error") - scoring.values(before, "squared_error")).all():
        raise RefvarError(
            f"{now.name} has another number of samples than before, and one of the two runs has too few to allow for "
            "that. Give as many as before, or save a new run to compare with."
        )
    return "squared_error"


def _where_worse(scoring: Scoring, now: Scored, change: Floats, top: int) -> str:
    """The fewest units whose losses make up over half of the whole change."""
    target = scoring.target
    loss = np.nan_to_num(change) * target.weight
    order = np.argsort(-loss, kind="stable")
    units = order[: 1 + np.argmax(np.cumsum(loss[order]) > loss.sum() / 2)]
    listed = scoring.listed(now, units[:top]).assign(worse_by=change[units[:top]])
    first = listed.columns[1]
    table = listed[[first, "worse_by", "text" if listed["text"].notna().any() else "category"]]
    shown = f", of which these are the worst {top}" * (len(units) > top)
    return (
        f"Over half of that comes from {len(units)} of its {np.isfinite(change).sum()} {target.unit}{shown}:\n"
        + Table.of(table.dropna(axis=1, how="all")).text()
    )


def worse_than(scoring: Scoring, run: str, top: int) -> str:
    """What got worse by the paired test, with Holm's correction for the number of systems. Empty if nothing did."""
    target, systems = scoring.target, {row.name: row for row in scoring.systems()}
    saved = target.store.column(
        "SELECT DISTINCT predictor FROM run_predictions WHERE run = ? ORDER BY 1", [run]
    )
    if not (names := [name for name in systems if name in saved]):
        raise RefvarError(
            f"No system has a namesake in the run {run}, which has: {', '.join(saved) or 'only baselines'}. "
            "Name yours with NAME=FILE."
        )
    if unpaired := sorted(systems.keys() ^ set(saved)):
        log.warning("Not compared, because only one of the two runs has it: %s.", ", ".join(unpaired))
    tests = []
    for name in names:
        now, before = systems[name], _scored_again(target, run, name)
        measure = _fair_measure(scoring, now, before)
        # Both are scored on the units that both have.
        is_unpaired = np.isnan(now.jsd + before.jsd)
        if is_unpaired.any() and not scoring.is_partial:
            raise RefvarError(
                f"The run {run} lacks {is_unpaired.sum()} of the {target.unit} for {name}. "
                "To test the others alone, add --partial."
            )
        if is_unpaired.any():
            log.warning("%s: one of the two runs lacks %d %s.", name, is_unpaired.sum(), target.unit)
        now, before = (
            replace(row, scores=np.where(is_unpaired[:, None], np.nan, row.scores)) for row in (now, before)
        )
        documents = len(np.unique(target.document[~is_unpaired]))
        if len(names) * 2.0 ** (1 - documents) >= SIGNIFICANCE:
            raise RefvarError(
                f"With only {documents} {target.resampled}, the paired test could never find that {name} got worse."
            )
        change = scoring.values(now, measure) - scoring.values(before, measure)
        tests.append((now, before, measure, scoring.p_value(np.round(change, 12))))
    found = []
    for (now, before, measure, _), p in zip(tests, holm(np.array([test[-1] for test in tests])), strict=True):
        old, new = (scoring.mean(row.of(measure), row) for row in (before, now))
        figures = f"{measure} went from {old:.4f} to {new:.4f} (p = {p:.2g})"
        if new > old and p < SIGNIFICANCE:
            where = _where_worse(scoring, now, now.of(measure) - before.of(measure), top)
            found.append(f"{now.name} is worse than in {run}: {figures}. {where}")
        else:
            log.info("%s is no worse than in %s by the paired test: %s.", now.name, run, figures)
    return "\n".join(found).rstrip()


def check_and_save(
    scoring: Scoring, result: pd.DataFrame, run: str | None, earlier: str | None, top: int
) -> None:
    worse = "" if earlier is None else worse_than(scoring, earlier, top)
    # Otherwise the same job would pass at its second try.
    if worse and run == earlier:
        log.warning("The run %s stays as it was.", run)
    elif run is not None:
        save_scores(scoring, run)
    if worse:
        raise WorseError(worse, result)
