import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.spatial.distance import jensenshannon

import refvar
from refvar.maths.pairs import within_groups
from refvar.papers.description_length import data_bits, quantised

weights = st.lists(st.floats(0, 1e6), min_size=3, max_size=3).filter(any)


@given(weights, weights)
@example([1, 5e-324, 0], [1, 0, 0])
@example([5e-324, 0, 0], [0, 5e-324, 5e-324])
@example([0.1, 0.2, 0.7], [0.1 + 1e-16, 0.2, 0.7 - 1e-16])
def test_jsd_is_symmetric_and_bounded(p, q):
    assert 0 <= refvar.jsd(p, q) <= 1
    assert refvar.jsd(p, q) == refvar.jsd(q, p)
    assert refvar.jsd(p, p) == 0


def test_the_papers_worked_values():
    corpus, people = [458, 147, 56], [203, 137, 29]
    assert refvar.jsd(corpus, people) == pytest.approx(0.0196, abs=5e-5)
    assert refvar.jsd(corpus, people) == pytest.approx(jensenshannon(corpus, people, base=2) ** 2)
    assert data_bits(np.array([10, 6, 4]), np.array([0.5, 0.3, 0.2])) == pytest.approx(29.71, abs=0.005)


def test_extremes():
    assert refvar.jsd([1, 0], [0, 1]) == 1
    assert refvar.kl([1, 0], [1, 1]) == pytest.approx(1)
    assert refvar.kl([1, 1], [1, 0]) == np.inf
    assert refvar.normalised_entropy([[2, 2, 2], [5, 0, 0]]) == pytest.approx([1, 0])
    assert quantised(np.array([1.0, 0, 0]), 3) == pytest.approx([5 / 7, 1 / 7, 1 / 7])


@pytest.mark.parametrize("bad", [[0, 0, 0], [1, -1, 1], [1, np.nan, 1], [1, 1]])
def test_what_is_no_distribution_is_refused(bad):
    with pytest.raises(refvar.RefvarError):
        refvar.jsd([1, 1, 1], bad)


def test_pairs_of_distinct_tallies_equal_all_pairs():
    random = np.random.default_rng(0)
    counts, group = random.multinomial(6, [0.2, 0.3, 0.5], 80), random.integers(4, size=80)
    first, second = np.triu_indices(80, 1)
    listed = refvar.jsd(counts[first], counts[second])[group[first] == group[second]]
    spread = within_groups(counts, group)
    assert spread.size == len(listed)
    assert spread.mean == pytest.approx(listed.mean(), abs=1e-4)
    assert [spread.quantile(q) for q in (0, 0.3, 1)] == pytest.approx(
        np.quantile(listed, [0, 0.3, 1]), abs=1e-4
    )
