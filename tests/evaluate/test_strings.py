"""What a system really wrote, through evaluate, load, label and review."""

import json

import pandas as pd
import pytest

import refvar
from helpers import rows
from llm_server import LlmServer
from refvar.labels.texts import Texts, labels_in_gaps


def scores(database, strings, against="wsj_human", **options):
    return database.evaluate({"mine": strings}, against=against, resamples=100, **options).set_index(
        "predictor"
    )


def peoples(database, source="wsj_human"):
    return database.sql(
        "SELECT slot, text, form FROM responses WHERE source = ? AND excluded IS NULL", [source]
    )


@pytest.mark.parametrize("source", ["wsj_human", "vareg_human"])
def test_peoples_own_strings_score_as_people(full_db, source):
    mine = scores(full_db, peoples(full_db, source)[["slot", "text"]], source).loc["mine"]
    assert mine["jsd"] <= 0.015
    assert mine["unacceptable"] <= 0.04


@pytest.mark.parametrize(
    ("form", "wording"),
    [("pronoun", "I"), ("pronoun", "she"), ("pronoun", "him"), ("name", "Elvis Presley"), ("name", "and")],
)
def test_wrong_answers_cost(full_db, caplog, form, wording):
    answers = peoples(full_db)
    changed = (answers["form"] == form) & (answers["text"].str.strip().str.lower() != wording.lower())
    answers.loc[changed, "text"] = wording
    labels = labels_in_gaps(
        full_db._session.keep_open(),
        Texts.of_experiment(full_db._session.keep_open(), "wsj_human"),
        answers[changed],
    )
    assert labels.count("unacceptable") >= 0.9 * len(labels)
    mine = scores(full_db, answers[["slot", "text"]]).loc["mine"]
    assert mine["unacceptable"] >= 0.9 * changed.mean()
    assert (mine["jsd"] > 0.1, mine["n"]) == (True, 414)
    assert "of its answers are unacceptable, against 9% of the target's" in caplog.text


@pytest.fixture
def experiment(empty_db):
    """Two gaps about Ann Lee, with no gapped text."""
    corpus = {
        "mention": ["a", "b"],
        "form": "name",
        "text": "Ann Lee",
        "grammatical_role": ["subject", "object"],
    }
    empty_db.load(pd.DataFrame(corpus).assign(document="d", animacy="human"), "corpus")
    answers = [
        *[("a", "She", "pronoun")] * 3,
        ("a", "Annie-Boo", "name"),
        *[("b", "her", "pronoun"), ("b", "Lee", "name")] * 2,
        ("b", "and", "unacceptable"),
    ]
    table = pd.DataFrame(answers, columns=["slot", "text", "form"]).assign(referent="Ann Lee (she/her)")
    empty_db.load(table, "people", corpus="corpus")
    return empty_db


SAMPLES = pd.DataFrame(
    [("a", " she"), ("a", "her"), ("a", "annie-boo"), ("a", "the woman"), ("b", "her"), ("b", "Bo Chan")],
    columns=["slot", "text"],
)


def test_a_file_and_a_loaded_source_are_scored_alike(experiment):
    experiment.load(SAMPLES, "system", corpus="corpus", kind="llm")
    table = experiment.evaluate({"file": SAMPLES, "source": "system"}, against="people").set_index(
        "predictor"
    )
    assert list(table.loc["file"]) == pytest.approx(list(table.loc["source"]), nan_ok=True)
    file = table.loc["file"]
    assert [file["samples"], file["unacceptable"]] == pytest.approx([2, 2 / 6])
    assert file["wording_match"] == pytest.approx(((3 / 4 + 1 / 4) / 4 + (2 / 4) / 2) / 2)
    assert table["wording_match"]["one person"] == pytest.approx((3 * (2 / 3) / 4 + 4 * (1 / 3) / 5) / 2)


def test_a_slot_with_only_wrong_answers_gets_the_worst_score(experiment):
    table = scores(experiment, pd.DataFrame({"slot": ["a", "b"], "text": ["I", ""]}), "people")
    assert [table["jsd"]["mine"], table["unacceptable"]["mine"]] == pytest.approx([1, 1], abs=1e-3)


def labels(database):
    found = rows(database, "SELECT slot, text, label, labelled_by FROM responses WHERE source = 'system'")
    return {(slot, text): (label, by.split(":")[0]) for slot, text, label, by in found}


def test_a_source_of_strings_is_labelled_by_an_llm_and_corrected_in_one_gap(experiment, tmp_path):
    experiment.load(SAMPLES, "system", corpus="corpus", kind="llm")
    assert labels(experiment)["a", "annie-boo"] == ("name", "as")
    assert [labels(experiment)[slot, "her"][0] for slot in "ab"] == ["unacceptable", "pronoun"]
    with LlmServer(lambda _: json.dumps({"form": "name", "refers": "yes"})) as server:
        experiment.label("system", "m", base_url=server.url)
    assert labels(experiment)["b", "Bo Chan"] == ("name", "llm")
    assert labels(experiment)["a", "her"] == ("unacceptable", "rules")

    path = tmp_path / "review.csv"
    experiment.review("system", out=path)
    sheet = pd.read_csv(path, dtype=str)
    sheet.loc[(sheet["answer"] == "her") & (sheet["label"] == "unacceptable"), "correction"] = "description"
    sheet.to_csv(path, index=False)
    experiment.review("system", read=path, reviewer="Sam")
    experiment.load(SAMPLES, "system", corpus="corpus", kind="llm", replace=True)
    experiment.label("system")
    assert [labels(experiment)[slot, "her"] for slot in "ab"] == [
        ("description", "review"),
        ("pronoun", "as"),
    ]
    assert rows(experiment, "SELECT kept FROM sources WHERE source = 'system'") == [(5,)]
    experiment.drop("system")
    assert rows(experiment, "FROM study_labels") == []


def test_what_cannot_be_labelled_is_refused(db):
    strings = db.sql("SELECT slot, 'he' AS text FROM slots WHERE source = 'wsj_human'")
    with pytest.raises(refvar.RefvarError, match="init --data"):
        scores(db, strings)
    for corpus in (None, "wsj"):
        with pytest.raises(refvar.RefvarError, match="Name, with --corpus"):
            db.load(strings, "system", corpus=corpus)
    with pytest.raises(refvar.RefvarError, match="keeps its own labels"):
        db.label("wsj_human")
    assert "system" not in set(db.sql("FROM sources")["source"])


@pytest.mark.parametrize("partial", [False, True])
def test_spoiling_a_systems_worst_slots_does_not_help_it(full_db, partial):
    answers = full_db.sql("SELECT slot, text FROM responses WHERE source = 'wsj_gpt4' AND slot IS NOT NULL")
    worst = full_db.evaluate(answers, against="wsj_human", show="worst", top=160)["slot"]
    spoilt = answers.assign(text=answers["text"].mask(answers["slot"].isin(worst), "and"))
    before, after = (scores(full_db, one, partial=partial).loc["mine"] for one in (answers, spoilt))
    assert (after[["jsd", "squared_error"]] > before[["jsd", "squared_error"]]).all()
    assert after["unacceptable"] > 160 / 414


def test_the_authors_wording_and_the_subjects_name_are_acceptable(full_db):
    originals = full_db.sql("SELECT slot, text FROM slot_records WHERE source = 'wsj_human'")
    assert scores(full_db, originals)["unacceptable"]["mine"] < 0.005
    israel = full_db.sql(
        "SELECT slot, referent AS text FROM slots WHERE source = 'wsj_human' AND referent = 'Israel'"
    )
    assert scores(full_db, israel, partial=True)["unacceptable"]["mine"] == 0


def test_punctuation_around_an_answer_changes_nothing(experiment):
    plain, bold = (
        scores(experiment, one, "people")
        for one in (SAMPLES, SAMPLES.assign(text="**" + SAMPLES["text"] + "**."))
    )
    pd.testing.assert_frame_equal(plain, bold)


def test_peoples_unacceptable_share_is_of_the_slots_that_are_scored(experiment):
    experiment.add_features("subjects", "animacy", where="grammatical_role = 'subject'")
    assert scores(experiment, "people", "people", features="subjects")["unacceptable"]["one person"] == 0


@pytest.mark.parametrize(
    ("further", "message"),
    [({"model": [*"ababab"]}, "more than one model"), ({"p": 0.25}, "a count n and no p")],
)
def test_strings_are_one_systems_samples(experiment, further, message):
    with pytest.raises(refvar.InputError, match=message):
        experiment.load(SAMPLES.assign(**further), "system", corpus="corpus")
    with pytest.raises(refvar.InputError, match=message):
        scores(experiment, SAMPLES.assign(**further), "people")
