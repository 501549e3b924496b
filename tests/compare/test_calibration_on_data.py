"""Real corpora, divided at random: tests must find a difference 5% of the time, and intervals must cover 95%.

For the documented figures: pytest -s tests/compare/test_calibration_on_data.py
"""

import shutil

import numpy as np
import pandas as pd
import pytest

import refvar
from refvar.compare import comparison
from refvar.maths import chance
from refvar.maths.clusters import Cells, Clustering
from refvar.maths.intervals import dirichlet_intervals

pytestmark = pytest.mark.slow

TRIALS = 600
KEPT = {
    "gum": "SELECT document, category, form FROM mentions WHERE source = 'gum' AND excluded IS NULL",
    "wsj_human": """SELECT slots.document, slot, participant, category, form
        FROM responses JOIN slots USING (source, slot) WHERE source = 'wsj_human' AND excluded IS NULL""",
}


@pytest.fixture(scope="module")
def database(full_file, shared_data, tmp_path_factory):
    with refvar.connect(shutil.copy(full_file, tmp_path_factory.mktemp("real") / "real.duckdb")) as opened:
        opened.load(shared_data / "gum", "gum")
        yield opened


@pytest.fixture(scope="module")
def coded(database):
    """A row for each kept mention or answer, with numbers for its values."""
    tables = {source: database.sql(f"{query} ORDER BY ALL") for source, query in KEPT.items()}
    return {
        name: rows.apply(lambda values: pd.factorize(values, sort=True)[0]).assign(row=rows.index)
        for name, rows in tables.items()
    }


def counted(rows, whole, unit):
    """Counts as (unit, category, form)."""
    n = np.zeros((whole[unit].max() + 1, whole["category"].max() + 1, 3), dtype=np.int64)
    np.add.at(n, (rows[unit], rows["category"], rows["form"]), 1)
    return n


def cells_of(n):
    unit, category = np.nonzero(n.any(axis=2))
    return Cells(unit, category, n[unit, category], *n.shape[:2])


def divided(rows, by, share, random):
    is_first = random.permutation(rows[by].max() + 1) < share * (rows[by].max() + 1)
    return rows[is_first[rows[by]]], rows[~is_first[rows[by]]]


def false_alarms(what, sides, monkeypatch):
    monkeypatch.setattr(chance, "SIMULATIONS", 99)
    monkeypatch.setattr(comparison, "MAX_PARTNERS", 1)
    p_values = [
        comparison._against_chance(*sides(np.random.default_rng([1, trial])), 1, trial)[1]["p_value"]
        for trial in range(TRIALS)
    ]
    rates = (np.array(p_values) <= 0.05).mean(axis=0)
    print(f"\n{what}: {rates[0]:.1%} by category, {rates[1]:.1%} by mention")
    return rates


def sample(rows, whole, unit="document"):
    n = counted(rows, whole, unit)
    return chance.Sample(n.sum(axis=0), cells_of(n))


@pytest.mark.parametrize(
    ("source", "by", "share", "unit"),
    [
        ("gum", "document", 0.5, "document"),
        ("wsj_human", "document", 0.5, "document"),
        ("gum", "document", 0.1, "document"),
        ("gum", "row", 0.5, "document"),
        ("wsj_human", "participant", 0.5, "participant"),
        ("wsj_human", "participant", 0.25, "participant"),
    ],
)
def test_false_alarms(coded, monkeypatch, source, by, share, unit):
    def sides(random):
        return [sample(rows, coded[source], unit) for rows in divided(coded[source], by, share, random)]

    rates = false_alarms(f"{source}, {share:.0%} by {by}", sides, monkeypatch)
    assert ((rates >= 0.03) & (rates <= 0.08)).all()


@pytest.mark.parametrize("source", KEPT)
@pytest.mark.parametrize(
    "design", ["short documents against long ones", "a tenth of each document", "against counts"]
)
def test_sides_of_unlike_size_raise_few_false_alarms(coded, monkeypatch, source, design):
    whole = coded[source]

    def sides(random):
        if design == "a tenth of each document":
            return [sample(rows, whole) for rows in divided(whole, "row", 0.1, random)]
        if design == "against counts":
            # Documents drawn from the source, against independent mentions drawn from it.
            n = counted(whole, whole, "document")
            drawn, counts = n[random.integers(len(n), size=len(n))], random.poisson(n.sum(axis=0))
            return chance.Sample(drawn.sum(axis=0), cells_of(drawn)), chance.Sample(counts, None)
        first, second = divided(whole, "document", 0.5, random)
        return sample(first[random.random(len(first)) < 0.1], whole), sample(second, whole)

    # Against counts the result claims only a lower bound.
    assert (
        false_alarms(f"{source}, {design}", sides, monkeypatch)
        <= (0.12 if design == "against counts" else 0.08)
    ).all()


@pytest.mark.parametrize("source", KEPT)
def test_compare_is_the_test_that_was_calibrated(database, coded, source):
    documents = sorted(set(database.sql(KEPT[source])["document"]))
    first = ", ".join(f"'{name}'" for name in documents[::2])
    found = database.compare(
        source, source, where_a=f"document IN ({first})", where_b=f"document NOT IN ({first})", summary=True
    )
    whole = coded[source]
    sides = (sample(whole[whole["document"] % 2 == side], whole) for side in (0, 1))
    expected = comparison._against_chance(*sides, 1, 0)[1]
    pd.testing.assert_frame_equal(found[expected.columns], expected)


@pytest.mark.parametrize("source", KEPT)
def test_intervals_cover(database, coded, source):
    n = counted(coded[source], coded[source], "document")
    assert database.intervals(source)["effective_n"].tolist() == pytest.approx(
        Clustering(cells_of(n)).effective_sizes.ravel()
    )
    sizes, covered, is_large = n.sum(axis=(0, 2)), [], []
    for trial in range(TRIALS):
        drawn = n[np.random.default_rng([2, trial]).integers(len(n), size=len(n))]
        seen = drawn.any(axis=(0, 2))
        low, high = dirichlet_intervals(
            drawn[:, seen].sum(axis=0), Clustering(cells_of(drawn[:, seen])).effective_sizes
        )
        truth = n.sum(axis=0)[seen] / sizes[seen, None]
        covered += list(((low <= truth) & (truth <= high)).mean(axis=1))
        is_large += list(sizes[seen] >= 100)
    overall, large = np.mean(covered), np.average(covered, weights=is_large)
    print(f"\n{source}: {overall:.1%} of all intervals cover, and {large:.1%} in categories of 100 or more")
    assert 0.93 <= overall <= 0.97 and 0.93 <= large <= 0.97
