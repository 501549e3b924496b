import sys

import numpy as np
import pytest

from refvar import RefvarError, jsd
from refvar.maths.sampling import half_of_counts, members_left_out
from refvar.papers.learners import PAPER_LEARNERS, fit_predict
from refvar.papers.training import Evaluation, Settings, evaluate_learners

CODES = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


@pytest.mark.parametrize("learner", PAPER_LEARNERS)
def test_training_on_counts_agrees_with_training_on_rows(db, learner):
    wsj = Evaluation(db._session.keep_open(), "wsj", None, Settings())
    half = wsj.split(np.random.default_rng(1)).training
    counts, rows = (fit_predict(learner, wsj.codes, half, 1, mode) for mode in ("counts", "rows"))
    assert np.average(jsd(counts, rows), weights=half.sum(axis=1)) < 1e-4


@pytest.mark.parametrize("mode", ["counts", "rows", "literal"])
@pytest.mark.parametrize("learner", PAPER_LEARNERS)
def test_a_missing_form_keeps_its_column(learner, mode, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    p = fit_predict(learner, CODES, np.array([[30, 0, 2], [25, 0, 1], [1, 0, 30], [0, 0, 0]]), 0, mode)
    assert p.sum(axis=1) == pytest.approx(1)
    assert (p[:, 1] == 0).all()
    assert p[0, 0] > 0.8 and p[2, 2] > 0.8
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("learner", PAPER_LEARNERS)
def test_one_form_or_one_category_gives_its_frequencies(learner):
    assert fit_predict(learner, CODES[:2], np.array([[0, 3, 0], [0, 1, 0]]), 0).tolist() == [[0, 1, 0]] * 2
    assert (
        fit_predict(learner, CODES[:2], np.array([[1, 3, 0], [0, 0, 0]]), 0).tolist() == [[0.25, 0.75, 0]] * 2
    )


def test_test_slots_are_exactly_the_test_half(db):
    vareg = Evaluation(db._session.keep_open(), "vareg", "vareg_human", Settings())
    split = vareg.split(np.random.default_rng(3))
    assert split.training.sum() == 269
    tested = np.bincount(vareg.slot_category[split.test_slots], minlength=52)
    assert tested.tolist() == (vareg.counts.n - split.training).sum(axis=1).tolist()


def test_a_member_is_left_out_half_the_time():
    random, counts = np.random.default_rng(0), np.array([[10, 30]])
    out = [
        members_left_out(np.array([0]), counts, half_of_counts(counts, random), random)[0]
        for _ in range(2000)
    ]
    assert np.mean(out) == pytest.approx(0.5, abs=0.04)


def test_one_seed_gives_one_result(db):
    def result(seed):
        return evaluate_learners(
            Evaluation(db._session.keep_open(), "vareg", "vareg_human", Settings(1, seed, "counts"))
        )

    assert result(5) == result(5) != result(6)


@pytest.mark.parametrize(
    ("platform", "cause", "error", "message"),
    [
        ("darwin", "Library not loaded: @rpath/libomp.dylib", RefvarError, "brew install libomp"),
        ("darwin", "Mismatched version", ValueError, "Mismatched version"),
        ("linux", "libomp.dylib for Mac OSX, libgomp.so for Linux", ValueError, "libgomp.so"),
    ],
)
def test_a_mac_without_openmp_is_told_what_to_install(tmp_path, monkeypatch, platform, cause, error, message):
    (tmp_path / "xgboost.py").write_text(f"raise ValueError({cause!r})")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "xgboost", raising=False)
    monkeypatch.setattr(sys, "platform", platform)
    with pytest.raises(error, match=message):
        fit_predict("xgboost", CODES, np.array([[3, 0], [2, 1], [1, 3], [0, 2]]), 0)
