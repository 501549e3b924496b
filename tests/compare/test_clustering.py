"""Mentions of one document are alike, and no result may take them for independent."""

import numpy as np
import pandas as pd
import pytest

from helpers import FORMS, value
from refvar.features import units


def by_document(forms, size=50, **columns):
    """Each document has one form throughout."""
    return pd.DataFrame(
        {"document": range(len(forms)), "form": forms, "n": size, "animacy": "human", **columns}
    )


MOSTLY_NAMES, MOSTLY_PRONOUNS = ["name"] * 3 + ["pronoun"] * 2, ["name"] * 2 + ["pronoun"] * 3


@pytest.mark.parametrize(("column", "unit"), [("document", "documents"), ("speaker", "speakers")])
def test_five_documents_are_five_observations(empty_db, column, unit):
    empty_db.load(by_document(MOSTLY_NAMES).rename(columns={"document": column}), "a")
    empty_db.load(
        by_document(MOSTLY_PRONOUNS, document=list("vwxyz")).rename(columns={"document": column}), "b"
    )
    means = empty_db.compare("a", "b", summary=True)
    # Every way of dealing them gives 3 against 2, or worse.
    assert means[["p_value", "resampled", "is_lower_bound"]].values.tolist() == [[1, unit, False]] * 2
    names = empty_db.intervals("a").set_index("form").loc["name"]
    assert names["effective_n"] == pytest.approx(5, rel=0.1) and names["low"] < 0.25 < 0.85 < names["high"]


def test_a_table_of_counts_gives_a_lower_bound(empty_db, tmp_path):
    for name, forms in (("a", MOSTLY_NAMES), ("b", MOSTLY_PRONOUNS)):
        empty_db.load(by_document(forms).drop(columns="document"), name)
    means = empty_db.compare("a", "b", summary=True)
    assert (means["p_value"] < 0.01).all() and set(means["resampled"]) == {"mentions"}
    for table in (means, empty_db.compare("a", "b"), empty_db.intervals("a"), empty_db.curve("a", [10])):
        assert table["is_lower_bound"].all()
    assert set(empty_db.intervals("a")["effective_n"]) == {250}
    page = empty_db.report(splits=0, out=tmp_path).read_text()
    assert "a and b may differ more than chance" in page and "the error is a lower bound" in page


def test_a_small_difference_shows_in_documents_that_both_sides_share(empty_db):
    names = np.linspace(5, 85, 20).astype(int)
    for name, more, prefix in (("a", 0, ""), ("same_texts", 6, ""), ("other_texts", 6, "other")):
        counts = {"name": names + more, "pronoun": 100 - names - more}
        empty_db.load(
            pd.DataFrame({"document": [f"{prefix}{number}" for number in range(20)], **counts}), name
        )
    paired, apart = (
        empty_db.compare("a", b, summary=True)["p_value"][0] for b in ("same_texts", "other_texts")
    )
    assert paired < 0.01 and apart > 0.3


def test_groups_of_participants_are_dealt_by_participant(empty_db):
    """One of six people always writes pronouns. Every document shows it, but it says nothing about the groups."""
    rows = [
        (person, slot, slot, "name" if person else "pronoun") for person in range(6) for slot in range(30)
    ]
    empty_db.load(pd.DataFrame(rows, columns=["participant", "slot", "document", "form"]), "people")
    sides = {"where_a": "participant < '3'", "where_b": "participant >= '3'"}
    means = empty_db.compare("people", "people", summary=True, **sides).iloc[0]
    assert means["jsd"] > 0.1 and (means["resampled"], means["p_value"]) == ("participants", 1)


def test_the_design_effect_is_the_variance_between_documents_over_the_binomial_one(empty_db):
    names = np.random.default_rng(0).binomial(20, np.random.default_rng(1).beta(2, 3, 400))
    empty_db.load(pd.DataFrame({"document": range(400), "name": names, "pronoun": 20 - names}), "mine")
    p = names.mean() / 20
    found = empty_db.intervals("mine").set_index("form")["effective_n"]
    assert found["name"] == pytest.approx(p * (1 - p) / ((names / 20).var(ddof=1) / 400))


def test_documents_that_are_all_alike_count_for_no_more_than_their_mentions(empty_db):
    empty_db.load(pd.DataFrame({"document": range(30), "name": 5, "pronoun": 5}), "mine")
    assert set(empty_db.intervals("mine")["effective_n"]) == {300}


def test_very_many_documents_are_joined_without_changing_the_counts(empty_db):
    empty_db.load(by_document(FORMS * 400, size=3), "mine")
    store = empty_db._session.keep_open()
    _, cells, ids = next(units.counts_by_each_unit(store, "mine", at_most=50))
    assert len(ids) == 50 and cells.n.sum(axis=0).tolist() == [1200] * 3


def test_a_curve_samples_whole_documents(empty_db):
    table = by_document(FORMS * 10)
    empty_db.load(table, "whole")
    empty_db.load(table.drop(columns="document"), "counts")
    whole, counts = (empty_db.curve(name, [50])["jsd"][0] for name in ("whole", "counts"))
    # One document, and so one form, against three equal shares.
    assert whole == pytest.approx(0.459, abs=0.001) and counts < 0.02


def test_training_keeps_documents_whole_unless_told(empty_db):
    """The feature only names the document, so it tells nothing about another one."""
    empty_db.load(by_document(FORMS * 4, topic=range(12)), "mine")
    empty_db.add_features("topics", "topic")

    def scores(**options):
        table = empty_db.train("mine", splits=2, training="counts", features="topics", **options)
        return table.query("predictor == 'frequency' and mean_over == 'mentions'").iloc[0]

    whole, divided = scores(), scores(split_by="mention")
    assert whole["split_by"] == "document" and whole["jsd"] > 0.4
    assert divided["split_by"] == "mention" and divided["jsd"] < 0.01
    assert value(empty_db, "SELECT settings ->> 'split_by' FROM runs") == "mention"


def test_a_search_for_features_holds_out_speakers(empty_db):
    table = by_document(FORMS * 4).rename(columns={"document": "speaker"})
    empty_db.load(table.assign(village=table["speaker"]), "mine")
    assert empty_db.suggest_features("mine", "village").attrs["by"] == []


def test_mismatched_is_near_the_mean_of_all_pairs_when_it_takes_only_some(empty_db):
    from refvar import jsd

    random = np.random.default_rng(0)
    a, b = random.integers(1, 30, (2, 600, 3))
    for name, n in (("a", a), ("b", b)):
        empty_db.load(pd.DataFrame(n, columns=FORMS).assign(cell=range(600)), name)
    empty_db.add_features("cells", "cell")
    expected = jsd(a[:, None], b[None])[~np.eye(600, dtype=bool)].mean()
    assert empty_db.compare("a", "b", features="cells", summary=True)["mismatched"][0] == pytest.approx(
        expected, rel=0.01
    )


def test_scores_against_a_corpus_resample_its_speakers(empty_db):
    table = by_document(FORMS * 4)
    empty_db.load(table, "texts")
    empty_db.load(table.rename(columns={"document": "speaker"}), "talk")
    texts, talk = (empty_db.evaluate(against=name, resamples=200) for name in ("texts", "talk"))
    assert set(talk["resampled"]) == {"speakers"}
    pd.testing.assert_frame_equal(talk[["jsd", "low", "high"]], texts[["jsd", "low", "high"]])


def test_where_documents_cannot_show_chance_the_next_unit_does(db):
    db.add_features("texts", "document, grammatical_role")
    means = db.compare("wsj_human", "wsj_gpt4", features="texts", summary=True)
    assert set(means["resampled"]) == {"slots"} and (means["p_value"] < 0.05).all()
    table = db.compare("wsj_human", "wsj_gpt4")
    assert 0 < table["sampling_alone"].isna().sum() < 10


def test_one_document_that_is_left_counts_as_it_would_alone(empty_db):
    empty_db.load(pd.DataFrame({"document": range(30), "name": [40] + [5] * 29, "pronoun": 20}), "mine")
    empty_db.add_features("first", where="document = '0'")
    assert empty_db.intervals("mine", features="first")["is_lower_bound"].all()
    one, many = (
        empty_db.compare("mine", "mine", where_a="document = '0'", where_b=other, summary=True).iloc[0]
        for other in ("document = '1'", "document <> '0'")
    )
    assert one["is_lower_bound"] and not many["is_lower_bound"]
