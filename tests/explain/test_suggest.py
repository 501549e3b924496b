import shlex

import numpy as np
import pandas as pd
import pytest

import refvar
from helpers import simulated_mentions, value
from refvar.columns import FEATURES


def with_noise(frame):
    # Not the frame's own seed, or the noise would repeat its columns.
    random = np.random.default_rng(1)
    return frame.assign(**{f"noise{count}": random.integers(count, size=len(frame)) for count in (2, 3, 5)})


def test_it_finds_the_true_features_and_no_others(empty_db):
    empty_db.load(with_noise(simulated_mentions(6000)).drop(columns="speaker"), "mine")
    steps = empty_db.suggest_features("mine")
    assert steps.attrs["by"] == ["distance", "grammatical_role"]
    assert list(steps["added"]) == [False, True, True, False]
    assert list(steps["gain"][1:]) == pytest.approx(-np.diff(steps["log_loss"]))
    assert steps["gain"].iloc[-1] <= steps["error"].iloc[-1]


def test_the_log_loss_is_held_out_by_document(empty_db):
    frame = simulated_mentions(400)
    empty_db.load(frame, "mine")

    def log_loss(strength):
        losses = []
        for row in frame.itertuples():
            others = frame[frame["document"] != row.document]
            near = others[others["distance"] == row.distance]
            overall = ((others["form"] == row.form).sum() + 64 / 3) / (len(others) + 64)
            coarser = ((others["form"] == row.form).sum() + 2 * overall) / (len(others) + 2)
            losses.append(
                -np.log2(((near["form"] == row.form).sum() + strength * coarser) / (len(near) + strength))
            )
        return np.mean(losses)

    expected = min(log_loss(2**power) for power in range(7))
    assert empty_db.suggest_features("mine", "distance")["log_loss"][1] == pytest.approx(expected, abs=1e-4)


def test_what_only_tells_documents_apart_gains_nothing(empty_db):
    document = np.repeat(np.arange(20), 50)
    is_pronoun = np.random.default_rng(0).random(1000) < np.where(document % 2, 0.8, 0.2)
    frame = pd.DataFrame({"form": np.where(is_pronoun, "pronoun", "name"), "document": document})
    empty_db.load(frame.assign(title=[f"t{number}" for number in document]), "mine")
    assert empty_db.suggest_features("mine").attrs["command"] is None


@pytest.mark.parametrize(
    "candidates", [None, "animacy, text, lemma, code, length(original_text) > 3 AS long, extra['lemma'] AS l"]
)
def test_it_never_offers_what_gives_the_form_away(empty_db, caplog, candidates):
    frame = simulated_mentions()
    words = frame["form"].map({"pronoun": "she", "name": "Ines", "description": "the pilot"})
    code = np.where(frame["form"] == "pronoun", "x", "y")
    code[:5] = "y"
    empty_db.load(frame.assign(text=words, lemma=words, label=words, code=code), "mine")
    steps = empty_db.suggest_features("mine", candidates)
    assert set(steps["feature"]) <= {"(none)", "animacy", "distance", "grammatical_role", "speaker"}
    assert "give the form away" in caplog.text
    assert "code" in caplog.text


def test_the_printed_line_makes_the_categories_that_were_scored(cli):
    frame = simulated_mentions(3000).drop(columns="speaker")
    frame["Words back"] = frame.pop("distance") * 10 + frame["document"] % 7
    with refvar.connect() as database:
        database.load(frame.rename(columns={"grammatical_role": "p"}), "mine")
        database.add_features("humans", "animacy", forms="two", where="animacy = 'human'")
        steps = database.suggest_features("mine", features="humans")
    assert set(steps["feature"][steps["added"]]) == {"words_back_band", "my_p"}
    code, output, _ = cli("features", "suggest", "mine", "--features", "humans")
    assert code == cli(*shlex.split(output.splitlines()[-1])[1:])[0] == 0
    with refvar.connect() as database:
        found = database.sql("SELECT categories, kept FROM sources", features="suggested").iloc[0]
    assert list(found) == [steps["categories"][steps["added"]].iloc[-1], (frame["animacy"] == "human").sum()]


def test_on_the_wsj_it_finds_the_papers_five(full_db, caplog):
    assert set(full_db.suggest_features("wsj").attrs["by"][:5]) == set(FEATURES)
    assert "finerefform" in caplog.text


def test_without_documents_it_says_what_is_held_out(db, caplog):
    steps = db.suggest_features("wsj", list(FEATURES))
    assert steps["categories"].iloc[-1] == value(db, "SELECT categories FROM sources WHERE source = 'wsj'")
    assert "single mentions are held out" in caplog.text


def test_gums_annotation_of_the_wording_is_not_offered(empty_db, shared_data):
    empty_db.load(sorted(shared_data.glob("gum/*.conllu"))[::6], "gum")
    with pytest.raises(refvar.RefvarError, match="gives the form away"):
        empty_db.suggest_features("gum", "lemma, link, minspan, gender, original_fine_form AS kind")


def test_a_strong_feature_can_be_named_and_a_condition_is_explained(empty_db, caplog):
    cells = [("finite", 190, 10, 0), ("other", 30, 170, 0)]
    empty_db.load(pd.DataFrame(cells, columns=["verb_form", "pronoun", "name", "description"]), "strong")
    assert empty_db.suggest_features("strong", "verb_form").attrs["by"] == ["verb_form"]
    answers = simulated_mentions()[["form", "distance"]].assign(slot=np.arange(600) % 20)
    empty_db.load(answers.assign(kind=answers["slot"] % 2), "experiment")
    empty_db.suggest_features("experiment")
    assert "distance (they vary within a slot" in caplog.text
