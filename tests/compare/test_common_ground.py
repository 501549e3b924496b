"""What only one of two sources can show must not decide a result."""

import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import refvar
from helpers import column, rows, value

# The bundled counts of vareg have no distances, and its experiment has them.
FAR = {
    "a condition": "grammatical_role, genre, word_distance > 20 AS far",
    "a case with a default": "grammatical_role, genre, CASE WHEN word_distance > 20 THEN 'far' ELSE 'near' END AS far",
    "a case with both values": "grammatical_role, genre, if(word_distance > 20 OR animacy = 'human', 1, 0) AS far",
}


@pytest.fixture
def far(db, request):
    db.add_features("far", FAR[getattr(request, "param", "a condition")])
    db.add_features("shared", "grammatical_role, genre")
    return db


@pytest.mark.parametrize("far", FAR, indirect=True)
def test_a_comparison_goes_without_it(far):
    with_it, without = (
        far.compare("vareg", "vareg_human", summary=True, features=name) for name in ("far", "shared")
    )
    assert set(with_it.pop("features_left_out")) == {"far"}
    pd.testing.assert_frame_equal(with_it, without.drop(columns="features_left_out"))


def test_the_hypotheses_go_without_it_and_the_page_says_so(far, tmp_path):
    def results(name):
        page = far.report("vareg", "vareg_human", features=name, splits=0, out=tmp_path).read_text()
        query = "SELECT * EXCLUDE (run) FROM hypothesis_results WHERE run = ? ORDER BY hypothesis"
        return page, rows(far, query, [f"hypotheses/{name}:vareg_human"])

    (page, with_it), (_, without) = results("far"), results("shared")
    assert with_it == without
    assert (
        page.count(
            "<b>Left out.</b> Between vareg and vareg_human, a category uses only grammatical_role and"
        )
        == 1
    )
    assert "Pronouns are 48.2% of answers" in page


def test_training_meets_people_without_it(far, tmp_path):
    scores = far.train("vareg", features="far", splits=10, training="counts").set_index(
        ["target", "mean_over", "predictor"]
    )
    assert scores.sort_index().loc["parallel", "mentions", "frequency"]["jsd"] == pytest.approx(
        0.056, abs=0.01
    )
    assert "vareg lacks far" in far.report("vareg", features="far", out=tmp_path).read_text()
    assert value(far, "SELECT max(split) FROM split_results") == 10


def test_a_stored_training_that_kept_it_is_not_shown(far, tmp_path):
    far.train("vareg", features="far", splits=2, training="counts")
    far.sql("UPDATE run_records SET settings = json_merge_patch(settings, '{\"left_out\": null}')")
    far.report("vareg", features="far", out=tmp_path)
    assert value(far, "SELECT max(split) FROM split_results") == 5


def test_scores_and_predictions_go_without_it(far):
    def scores(name):
        board = far.evaluate(
            "vareg",
            {"learnt": LogisticRegression()},
            against="vareg_human",
            train_on="vareg",
            features=name,
            resamples=100,
        ).set_index("predictor")
        return board["jsd"][["vareg", "learnt", "corpus category", "held-out diffusion"]].tolist()

    assert scores("far") == pytest.approx(scores("shared"))
    from refvar.predict.cues import read_items

    def corpus_cues(name):
        with far._session.keep_open().using(name) as store:
            return read_items(store, "vareg_human").cues.filter(like="hidden_corpus")

    pd.testing.assert_frame_equal(corpus_cues("far"), corpus_cues("shared"))


def test_shares_of_forms_do_not_depend_on_the_categories(empty_db, tmp_path):
    empty_db.load(pd.DataFrame({"form": ["name", "pronoun"], "grammatical_role": "subject"}), "corpus")
    slots = pd.DataFrame({"slot": range(8), "document": range(8), "original_form": "description"})
    slots = slots.assign(grammatical_role=["subject"] * 2 + ["object"] * 6)
    empty_db.load(slots.assign(form=["name"] * 2 + ["pronoun"] * 6), "people", corpus="corpus")
    empty_db.load(slots.assign(form=["name"] * 4 + ["description"] * 4), "model", corpus="corpus", kind="llm")
    page = empty_db.report(splits=0, out=tmp_path).read_text()
    found = column(
        empty_db,
        "SELECT value FROM hypothesis_results WHERE hypothesis IN ('H3', 'H4', 'H7') ORDER BY hypothesis",
    )
    assert found == [0.75, 1, 0.5]
    assert "6 of the 8 slots of people are not compared by category" in page


def test_subjects_can_be_compared_with_objects(db):
    roles = {"where_a": "grammatical_role = 'subject'", "where_b": "grammatical_role = 'object'"}
    means = db.compare("wsj_human", "wsj_human", summary=True, **roles)
    assert set(means["features_left_out"]) == {"grammatical_role"} and means["categories"][0] > 10


def counts(**forms):
    return pd.DataFrame({"form": list(forms), "n": list(forms.values())})


def test_a_form_that_one_side_never_marks_is_no_difference(empty_db):
    empty_db.load(counts(name=30, pronoun=20, description=10), "written")
    empty_db.load(counts(name=30, pronoun=20, description=4, demonstrative=6, zero=90), "spoken")
    empty_db.load(counts(name=30, pronoun=20, description=10), "coded_for_zeros", forms="zero, name")
    empty_db.add_features("five", forms="five")
    means = empty_db.compare("written", "spoken", features="five", summary=True).iloc[0]
    assert (means["jsd"], means["n_b"], means["forms_left_out"]) == (0, 60, "demonstrative, empty")
    assert empty_db.compare("coded_for_zeros", "spoken", features="five", summary=True)["jsd"][0] > 0.3
    empty_db.add_features("two", forms="zero, overt = name + pronoun + description")
    with pytest.raises(refvar.RefvarError, match=r"never marked in written\. That leaves no choice"):
        empty_db.compare("written", "spoken", features="two")


def test_a_source_without_names_does_differ(empty_db):
    empty_db.load(counts(pronoun=50), "a")
    empty_db.load(counts(pronoun=50, name=50), "b")
    assert empty_db.compare("a", "b", summary=True)["jsd"][0] == pytest.approx(0.311, abs=0.001)


def test_columns_that_stand_in_for_each_other_are_one_feature(empty_db):
    empty_db.load(counts(name=5, pronoun=5).assign(mood=["x", "y"]), "a")
    empty_db.load(counts(name=5, pronoun=5).assign(mode=["x", "y"]), "b")
    empty_db.add_features("joined", "coalesce(mood, mode) AS manner")
    assert empty_db.compare("a", "b", features="joined")["category"].tolist() == ["manner=x", "manner=y"]
