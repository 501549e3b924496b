"""The weekly job: named files, saved runs, and the test against an earlier run. The systems here are simulated."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import refvar
from helpers import FORMS, ROOT, column, rows, value

EXAMPLE = ROOT / "data" / "example"


@pytest.fixture
def good(db):
    """Half way between people's shares and even ones."""
    shares = db.sql("SELECT slot, form, p FROM parallel_distribution WHERE source = 'wsj_human'")
    return (shares.pivot(index="slot", columns="form", values="p") + 1 / 3) / 2


def spoilt(predictions, slots):
    changed = predictions.copy()
    changed.loc[slots] = np.eye(3)[predictions.loc[slots].to_numpy().argmin(axis=1)]
    return changed


def sampled(predictions, size, random):
    counts = [random.multinomial(size, p / p.sum()) for p in predictions.to_numpy()]
    wide = pd.DataFrame(counts, index=predictions.index, columns=FORMS)
    return wide.reset_index().melt("slot", var_name="form", value_name="n")


def score(db, predictions, **options):
    return db.evaluate(
        {"ours": predictions.reset_index(drop="slot" in predictions)},
        against="wsj_human",
        resamples=200,
        **options,
    )


def test_two_files_of_one_name_can_be_named(cli, db, tmp_path):
    for folder in ("a", "b=c"):
        (tmp_path / folder).mkdir()
        shutil.copy(EXAMPLE / "predictions.csv", tmp_path / folder)
    common = ["--against", "wsj_human", "--db", "tallies.duckdb", "--resamples", 100]
    assert "Write NAME=FILE" in cli("evaluate", "a/predictions.csv", "b=c/predictions.csv", *common)[2]
    named = ["old=a/predictions.csv", "new=b=c/predictions.csv", "llm=wsj_gpt4"]
    assert cli("evaluate", *named, *common, "--save", "first")[0] == 0
    assert column(db, "SELECT predictor FROM scores WHERE kind = 'system' ORDER BY 1") == [
        "llm",
        "new",
        "old",
    ]


def test_scores_has_the_leaderboard_and_the_order_of_runs(db, good):
    for run in ("b", "a", "b"):
        board = score(db, good, save=run)
    saved = db.sql("FROM scores WHERE run = 'b' ORDER BY position")
    pd.testing.assert_frame_equal(saved[board.columns], board, check_dtype=False)
    assert rows(db, "SELECT DISTINCT run_number, run FROM scores ORDER BY 1") == [(1, "b"), (2, "a")]


def test_a_saved_run_goes_only_when_asked(db, good):
    db.add_features("few", "animacy")
    score(db, good, save="plain")
    score(db, good, save="few", features="few")
    db.init()
    assert column(db, "SELECT DISTINCT is_current FROM scores") == [True]
    db.drop_features("few")
    assert rows(db, "SELECT DISTINCT run, is_current FROM scores ORDER BY 1") == [
        ("few", False),
        ("plain", True),
    ]
    db.drop("wsj_human", runs=["few"])
    assert rows(db, "SELECT DISTINCT run, is_current FROM scores") == [("plain", False)]
    assert column(db, "SELECT DISTINCT run FROM run_predictions") == ["plain"]


def test_a_worse_system_fails_and_its_slots_are_named(db, good):
    score(db, good, save="before")
    broken = good.index[::12]
    with pytest.raises(refvar.WorseError, match="ours is worse than in before") as raised:
        score(db, spoilt(good, broken), save="after", no_worse_than="before", top=50)
    named = {slot for slot in good.index if f"{slot} " in str(raised.value)}
    assert len(broken) / 3 < len(named) and named < set(broken)
    assert "ours" in set(raised.value.result["predictor"])
    score(db, good, no_worse_than="after")
    # One slot is no evidence.
    score(db, spoilt(good, broken[:1]), no_worse_than="before")


def test_a_worse_run_does_not_become_its_own_yardstick(db, good):
    score(db, good, save="main")
    for _ in range(2):
        with pytest.raises(refvar.WorseError):
            score(db, spoilt(good, good.index[::4]), save="main", no_worse_than="main")


def test_fewer_samples_are_not_worse(db, good, caplog):
    caplog.set_level("INFO")
    random = np.random.default_rng(0)
    many = score(db, sampled(good, 40, random), save="many").set_index("predictor")
    few = score(db, sampled(good, 4, random), no_worse_than="many").set_index("predictor")
    assert few["jsd"]["ours"] > many["jsd"]["ours"] + 0.05
    assert "no worse than in many by the paired test: squared_error" in caplog.text
    with pytest.raises(refvar.RefvarError, match="too few to allow for"):
        score(db, sampled(good, 1, random), no_worse_than="many")


@pytest.mark.slow
def test_an_unchanged_system_seldom_fails(db, good):
    random, failures = np.random.default_rng(0), 0
    db._session.keep_open()
    score(db, sampled(good, 10, random), save="0")
    for week in range(1, 121):
        try:
            score(db, sampled(good, 10, random), save=str(week % 2), no_worse_than=str(1 - week % 2))
        except refvar.WorseError:
            failures += 1
    assert failures <= 8


def test_a_test_that_could_not_fail_is_an_error(db, good):
    score(db, good, save="before")
    with pytest.raises(refvar.RefvarError, match=r"no saved run named 'befor'\. The latest: before"):
        score(db, good, no_worse_than="befor")
    with pytest.raises(refvar.RefvarError, match="No system has a namesake"):
        db.evaluate("wsj_gpt4", against="wsj_human", no_worse_than="before", resamples=100)
    with pytest.raises(refvar.RefvarError, match="scored against wsj_human"):
        db.evaluate(against="vareg_human", no_worse_than="before")
    with pytest.raises(refvar.RefvarError, match="could never find"):
        score(db, good[:20], no_worse_than="before", partial=True)
    score(db, good[100:], save="some", partial=True)
    with pytest.raises(refvar.RefvarError, match="lacks 100 of the slots for ours"):
        score(db, spoilt(good, good.index[:100]), no_worse_than="some")
    with pytest.raises(refvar.RefvarError, match="its own results"):
        score(db, good, save="papers")


def test_a_corpus_can_be_the_target(db):
    def run(pronoun, **options):
        table = pd.DataFrame({"animacy": ["human", "other"], "pronoun": pronoun})
        table = table.assign(name=(1 - pronoun) / 2, description=(1 - pronoun) / 2)
        db.evaluate(table, against="vareg", resamples=200, **options)

    run(0.4, save="before")
    run(0.4, no_worse_than="before")
    with pytest.raises(refvar.WorseError):
        run(0.01, no_worse_than="before")
    assert value(db, "SELECT n FROM scores WHERE kind = 'system'") == 539


@pytest.mark.slow
def test_the_example_job_writes_the_same_bytes_twice(good, tmp_path):
    good.to_csv(tmp_path / "good file.csv")
    spoilt(good, good.index[::4]).to_csv(tmp_path / "bad.csv")
    environment = os.environ | {
        "PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}",
        "REFVAR_DB": "",
    }

    def job(*arguments):
        done = subprocess.run(
            [EXAMPLE / "weekly.sh", *arguments], cwd=tmp_path, env=environment, capture_output=True
        )
        files = {path.name: path.read_bytes() for path in (tmp_path / "weekly-report").rglob("*.*")}
        return done.returncode, files

    assert job("good file.csv", "week 1")[0] == 0
    code, files = job("bad.csv", "week 2", "week 1")
    assert (code, files) == job("bad.csv", "week 2", "week 1")
    assert code == 3 and {"scores.pdf", "leaderboard.tex"} <= files.keys()
    assert [line.split(b",")[0] for line in files["history.csv"].splitlines()] == [
        b"run",
        b"week 2",
        b"week 1",
    ]
    assert job("missing.csv", "week 3") == (1, files)
