import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from scipy.stats import norm

import refvar
from helpers import ROOT
from refvar.explain import power

EXPERIMENT = ROOT / "data/example/simulated_experiment.csv"
FORMULA = "Response ~ Role * Gender + (1 + Role | Participant) + (1 | Item)"


@pytest.mark.slow
@pytest.mark.parametrize("term", ["Gender:Role", "Role"])
def test_with_no_effect_it_rejects_one_time_in_twenty(empty_db, term):
    [row] = empty_db.power(EXPERIMENT, FORMULA, term=term, effect=0, simulations=500).itertuples()
    print(f"False alarms for {term}: {row.power}")
    assert 0.03 <= row.power <= 0.08 and row.low < row.power < row.high and row.failed == 0


@pytest.mark.slow
def test_power_follows_from_lme4s_standard_error(empty_db, in_r, tmp_path):
    empty_db.explain(EXPERIMENT, FORMULA, glmer=tmp_path)
    [[se]] = in_r(tmp_path, "sqrt(vcov(pronoun_model)[4, 4])")
    sizes = {"participant": "20,80"}
    table = empty_db.power(EXPERIMENT, FORMULA, term="Role:Gender", size=sizes, effect=0.6, simulations=150)
    expected = norm.cdf(0.6 / se * np.sqrt([0.5, 2]) - 1.96)
    assert list(table["n"]) == [480, 1920] and list(table["item"]) == [24, 24]
    assert list(table["power"]) == pytest.approx(expected, abs=0.09)


def test_without_groups_it_is_the_textbook_power(empty_db):
    counts = pd.DataFrame({"kind": ["a", "b"], "yes": [80, 100], "no": [120, 100]})
    [row] = empty_db.power(counts, "cbind(yes, no) ~ kind", term="kind", simulations=1000).itertuples()
    assert row.effect == pytest.approx(-logit(0.4))
    assert row.low < norm.cdf(row.effect / np.sqrt(1 / 80 + 1 / 120 + 2 / 100) - 1.96) < row.high


def test_another_size_keeps_groups_balanced_and_nested(empty_db):
    frame = pd.read_csv(EXPERIMENT)
    frame = frame.assign(Group=frame["Participant"] > "P20", Block=frame["Participant"] + frame["Role"])
    formula = "Response ~ Group + (1 | Participant) + (1 | Block) + (1 | Item)"
    options = {"term": "Group", "size": {"Participant": [2, 50], "Item": 12}, "simulations": 10}
    table = empty_db.power(frame, formula, **options)
    assert table[["participant", "block", "item", "n"]].to_numpy().tolist() == [
        [2, 4, 12, 24],
        [50, 100, 12, 600],
    ]
    pd.testing.assert_frame_equal(table, empty_db.power(frame, formula, **options))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"term": "Age"}, "Accepted: role, gender, role:gender"),
        ({"term": "Role + Gender"}, "Unknown term"),
        ({"size": {"Speaker": 9}}, "Accepted: participant, item"),
        ({"size": {"Item": "12;24"}}, "whole numbers"),
        ({"size": {"Item": 10**8}}, "over 1,000,000 distinct rows"),
        ({"effect": float("nan")}, "The limits are"),
    ],
)
def test_a_bad_request_is_refused(empty_db, options, message):
    with pytest.raises(refvar.RefvarError, match=message):
        empty_db.power(EXPERIMENT, FORMULA, **{"term": "Role"} | options)


def test_a_smaller_study_keeps_its_latin_square(empty_db, monkeypatch):
    designs, design_of = [], power._design_of
    monkeypatch.setattr(power, "_design_of", lambda *given: designs.append(design_of(*given)) or designs[-1])
    empty_db.power(EXPERIMENT, FORMULA, term="Role:Gender", size={"Participant": "4,20"}, simulations=10)
    for design, each in zip(designs, (1, 5), strict=True):
        counts = design.cells.rows.value_counts(["role", "gender", "item as a group"])
        assert len(counts) == 4 * 24 and set(counts) == {each}


def test_it_does_not_matter_where_a_number_has_its_zero(empty_db):
    frame = pd.read_csv(EXPERIMENT).assign(year=lambda rows: 1990 + rows.index % 30)
    centred, plain = (
        empty_db.power(frame, f"Response ~ {term}", term=term, effect=0.02, simulations=100)["power"][0]
        for term in ("I(year - 2005)", "year")
    )
    assert centred == plain > 0.5
