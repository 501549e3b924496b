"""Simulated studies with a known truth: intervals must cover it, and tests must keep their size.

For the documented figures: REFVAR_SIMULATIONS=2000 pytest -s tests/maths/test_calibration.py
"""

import os

import numpy as np
import pandas as pd
import pytest

from helpers import FORMS
from refvar import jsd
from refvar.compare.counts import Counts
from refvar.maths import permutation
from refvar.maths.clusters import pooled
from refvar.maths.divergence import normalised
from refvar.maths.intervals import dirichlet_intervals, holm, mean_interval, sign_flip_p_value
from refvar.maths.scores import target_influence
from refvar.papers import hypotheses
from refvar.papers.aligned import Aligned

pytestmark = pytest.mark.slow

SIMULATIONS = int(os.environ.get("REFVAR_SIMULATIONS", 300))
# A quick run is allowed its own sampling error; a long one must lie within 92 to 98%.
SLACK = 0 if SIMULATIONS >= 2000 else np.sqrt(0.05 * 0.95 / SIMULATIONS)
DOCUMENTS, SLOTS, PARTICIPANTS, CATEGORIES = 50, 8, 18, 20
WORLD = np.random.default_rng(0)
CORPUS, FREQUENCY = WORLD.dirichlet([2, 2, 2], CATEGORIES), WORLD.dirichlet([3] * CATEGORIES)


def study(random, documents=DOCUMENTS):
    """Slots whose answers depend on their category, their original form and their document."""
    document = np.repeat(np.arange(documents), SLOTS)
    category = random.choice(CATEGORIES, len(document), p=FREQUENCY)
    original = random.multinomial(1, CORPUS[category])
    shared = np.log(CORPUS[category]) / 2 + original + random.normal(0, 0.6, (documents, 3))[document]

    def answers(bias):
        logits = shared + bias + random.normal(0, 0.6, shared.shape)
        return random.multinomial(PARTICIPANTS, normalised(np.exp(logits)))

    return document, category, original, answers([-0.7, 0, 0.5]), answers([-0.2, 0.4, 0])


def assert_right_95_in_100(what, outcomes):
    print(f"\n{what}: {np.mean(outcomes):.1%}")
    assert 0.92 - SLACK <= np.mean(outcomes) <= 0.98 + SLACK


def simulated():
    return (np.random.default_rng([1, number]) for number in range(SIMULATIONS))


def test_mean_jsd_intervals_cover():
    _, category, _, answers, _ = study(np.random.default_rng(2), 50_000)
    truth, covered = jsd(CORPUS[category], answers).mean(), []
    for random in simulated():
        document, category, _, answers, _ = study(random)
        sums = np.bincount(document, jsd(CORPUS[category], answers))
        _, low, high = mean_interval(sums, np.bincount(document), 1000, random)
        covered.append(low <= truth <= high)
    assert_right_95_in_100("leaderboard interval, experiment", covered)


def test_intervals_against_a_corpus_allow_for_its_own_noise():
    predicted, covered = CORPUS[::-1], []
    truth = FREQUENCY @ jsd(predicted, CORPUS)
    for random in simulated():
        category, document = np.tile(np.arange(CATEGORIES), 100), np.repeat(np.arange(100), CATEGORIES)
        n = random.multinomial(random.multinomial(100, FREQUENCY, 100).ravel(), CORPUS[category])
        n, category, document = (values[n.any(axis=1)] for values in (n, category, document))
        values = jsd(predicted, pooled(n, category, CATEGORIES))[category]
        values += target_influence(predicted[category], n, category, np.ones(len(n), bool))
        sums, sizes = (np.bincount(document, n.sum(axis=1) * v) for v in (values, 1))
        _, low, high = mean_interval(sums, sizes, 500, random)
        covered.append(low <= truth <= high)
    assert_right_95_in_100("leaderboard interval, corpus", covered)


def hypothesis_intervals(random, documents):
    document, category, original, people, model = study(random, documents)
    keys = pd.DataFrame(
        {"document": document, "category": category, "original_form": np.array(FORMS)[original.argmax(1)]}
    )
    corpus = Counts(pd.DataFrame({"category": range(CATEGORIES)}), list(FORMS), (CORPUS * 1e6).astype(int))
    data = Aligned(corpus, Counts(keys, list(FORMS), people), Counts(keys, list(FORMS), model))
    tests = hypotheses._Tests(data, int(random.integers(2**31)))
    tests.form_shift("H3", "pronoun", +1)
    tests.form_shift("H4", "description", -1)
    tests.diffusion()
    tests.llm_closer(data.llm, "categories")
    tests.llm_closer(data.llm, "responses")
    tests.llm_descriptions(data.llm)
    return {row["hypothesis"]: row for row in tests.found.results["hypothesis_results"]}


def test_hypothesis_intervals_cover(monkeypatch):
    monkeypatch.setattr(hypotheses, "RESAMPLES", 2)
    truth = hypothesis_intervals(np.random.default_rng(2), 50_000)
    monkeypatch.setattr(hypotheses, "RESAMPLES", 100)
    runs = [hypothesis_intervals(random, DOCUMENTS) for random in simulated()]
    for name, row in truth.items():
        assert_right_95_in_100(name, [run[name]["low"] <= row["value"] <= run[name]["high"] for run in runs])


def test_dirichlet_intervals_cover():
    random = np.random.default_rng(3)
    truth = random.dirichlet([2, 2, 2], 10 * SIMULATIONS)
    low, high = dirichlet_intervals(random.multinomial(random.integers(3, 60, len(truth)), truth))
    assert_right_95_in_100("Dirichlet interval", (low <= truth) & (truth <= high))


def test_the_paired_test_keeps_its_size_when_documents_differ():
    kept = []
    for random in simulated():
        document, _, _, answers, _ = study(random)
        a, b = (jsd(random.dirichlet([3, 3, 3], DOCUMENTS)[document], answers) for _ in "ab")
        kept.append(sign_flip_p_value(np.bincount(document, a - b), 399, random) > 0.05)
    assert_right_95_in_100("paired test, true null kept", kept)


@pytest.mark.parametrize("hypothesis", ["H1", "H2"])
def test_permutation_tests_keep_their_size_when_documents_have_their_own_categories(hypothesis):
    kept = []
    for random in simulated():
        document, _, _, answers, _ = study(random, 10)
        category = document + random.integers(3, size=len(document))
        corpus = [CORPUS] if hypothesis == "H2" else []
        test = permutation.corpus_alike_p_value if corpus else permutation.slots_alike_p_value
        kept.append(test(answers, category, document, *corpus, 39, random) > 0.05)
    assert_right_95_in_100(f"{hypothesis}, true null kept", kept)


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.03, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_one_outlying_document_does_not_stretch_an_interval():
    sums = np.r_[SLOTS * 0.6, SLOTS * np.random.default_rng(0).gamma(4, 0.0005, 49)]
    mean, low, high = mean_interval(sums, np.full(50, SLOTS), 10_000, np.random.default_rng(0))
    assert mean == pytest.approx(0.014, abs=0.001)
    # The exact binomial interval for one such document in fifty reaches 10.6%.
    assert low < mean < high < 0.002 + 0.6 * 0.106


def test_intervals_cover_when_documents_are_skewed():
    covered = []
    for random in simulated():
        sums = SLOTS * random.lognormal(-3, 0.8, DOCUMENTS)
        _, low, high = mean_interval(sums, np.full(DOCUMENTS, SLOTS), 1000, random)
        covered.append(low <= np.exp(-3 + 0.8**2 / 2) <= high)
    assert_right_95_in_100("leaderboard interval, skewed documents", covered)
