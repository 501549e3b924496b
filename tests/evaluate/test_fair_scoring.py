"""Sample sizes, reference rows, classifiers and the table for a paper."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import LabelEncoder, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import refvar
from helpers import FORMS, compiled_latex
from refvar.columns import FEATURES
from refvar.maths.intervals import holm


def board(db, *predictors, against="wsj_human", **options):
    return db.evaluate(*predictors, against=against, resamples=500, **options).set_index("predictor")


def test_squared_error_does_not_depend_on_the_number_of_samples(empty_db, caplog):
    random = np.random.default_rng(0)
    truth = random.dirichlet([1, 2, 2], 10_000)
    system = (truth + random.dirichlet([1, 1, 1], len(truth))) / 2

    def table(values):
        return pd.DataFrame(values, columns=FORMS).rename_axis("slot").reset_index()

    def sampled(p, size):
        return table(random.multinomial(size, p)).melt("slot", var_name="form", value_name="n")

    empty_db.load(table(random.multinomial(18, truth)), "simulated")
    systems = {
        "exact": table(system),
        "people": sampled(truth, 3),
        **{f"{m}": sampled(system, m) for m in (1, 3, 20)},
    }
    scores = board(empty_db, systems, against="simulated")
    true_error = ((system - truth) ** 2).sum(axis=1).mean()
    assert list(scores["squared_error"][["exact", "3", "20"]]) == pytest.approx([true_error] * 3, abs=0.007)
    assert scores["jsd"]["3"] > 2 * scores["jsd"]["20"]
    assert scores["squared_error"]["people"] == pytest.approx(0, abs=0.007)
    assert scores["people_jsd"]["3"] == pytest.approx(scores["jsd"]["people"], rel=0.05)
    assert list(scores["samples"][["1", "3", "20"]]) == [1, 3, 20]
    assert np.isnan([scores["squared_error"]["1"], scores["samples"]["exact"]]).all()
    assert "JSD is higher with fewer samples" in caplog.text


def test_reference_rows_stand_apart_and_halves_are_compared_with_halves(db, cli):
    table = board(db, db.predict("wsj_human", "wsj_human"))
    assert list(table.index[-3:]) == ["sampling floor", "people against people", "one person"]
    assert list(table["kind"][-4:]) == ["baseline", "reference", "reference", "reference"]
    model, people = table.loc["predictions"], table.loc["people against people"]
    assert model["jsd"] < people["jsd"] == people["jsd_against_half"] < model["jsd_against_half"]
    assert (
        model["saw"]
        == "the text with the author's own wording; answers in wsj_human, with each text held out"
    )
    assert table["jsd"]["one person"] == pytest.approx(0.244, abs=0.003)
    assert people["unacceptable"] == pytest.approx(710 / (7569 + 710))
    db.close()
    assert (
        cli(
            "predict",
            "wsj_human",
            "--learn-from",
            "vareg_human",
            "--blind",
            "--db",
            db._session.path,
            "--output",
            "a.csv",
        )[0]
        == 0
    )
    ranked, references = cli("evaluate", "a.csv", "--against", "wsj_human", "--db", db._session.path)[
        1
    ].split("For reference")
    assert "what a participant saw; answers in vareg_human" in ranked
    assert "people against people" in references
    assert "people against people" not in ranked


def test_the_lookups_leave_the_other_tests_corrections_alone(db):
    tests = db.evaluate("wsj_gpt4", against="wsj_human", show="tests", resamples=999)
    assert list(tests["b"][4:]) == ["held-out category", "held-out original form"]
    assert list(tests["p_holm"][:4]) == list(holm(tests["p_value"][:4].to_numpy()))


@pytest.fixture
def answers(db):
    return db.sql("FROM parallel_distribution, range(n) WHERE source = 'wsj_human' ORDER BY slot, form")


def test_a_classifier_that_has_seen_the_answers_is_not_vouched_for(db, answers, caplog):
    fitted = make_pipeline(OneHotEncoder(), DecisionTreeClassifier()).fit(answers[["slot"]], answers["form"])
    assert board(db, {"cheat": fitted})["saw"]["cheat"] == "slot; what it was trained on is not known"
    assert "cheat scores 0.0000, below the 0.02" in caplog.text


def test_boosted_trees_fitted_or_not(db, answers, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    features, numbers = answers[list(FEATURES)], LabelEncoder().fit_transform(answers["form"])
    xgboost = {"n_estimators": 15, "max_depth": 3, "n_jobs": 1}
    catboost = {"iterations": 15, "learning_rate": 0.5, "thread_count": 1}
    quiet = catboost | {"verbose": False, "allow_writing_files": False}
    classifiers = {
        "xgboost": XGBClassifier(**xgboost),
        "xgboost pipeline": make_pipeline(OneHotEncoder(handle_unknown="ignore"), XGBClassifier(**xgboost)),
        "on dummies": XGBClassifier(**xgboost).fit(pd.get_dummies(features), numbers),
        "on categories": XGBClassifier(**xgboost, enable_categorical=True).fit(
            features.astype("category"), numbers
        ),
        "catboost": CatBoostClassifier(**catboost),
        "own encoding": CatBoostClassifier(**catboost, cat_features=list(FEATURES)),
        "fitted catboost": CatBoostClassifier(**quiet).fit(
            features, answers["form"], cat_features=list(FEATURES)
        ),
    }
    assert board(db, classifiers)["jsd"][list(classifiers)].between(0.06, 0.12).all()
    assert capfd.readouterr().out == ""
    assert not (tmp_path / "catboost_info").exists()


def test_a_classifier_may_use_any_column_and_learn_from_the_corpus(db):
    pipeline = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["original_form"])), LogisticRegression()
    )
    table = board(db, {"mine": pipeline})
    assert table["saw"]["mine"] == "original_form; forms in other documents"
    assert table["jsd"]["mine"] == pytest.approx(table["jsd"]["held-out original form"], abs=0.002)
    named = board(db, {"mine": LogisticRegression()}, columns="original_form")
    assert named["jsd"]["mine"] == pytest.approx(table["jsd"]["mine"])
    table = board(db, {"tree": DecisionTreeClassifier()}, train_on="wsj")
    assert table["saw"]["tree"] == "the features; forms in wsj"
    assert table["jsd"]["tree"] == pytest.approx(table["jsd"]["corpus category"], abs=1e-4)
    with pytest.raises(refvar.RefvarError, match="Unknown column of wsj 'original_form'"):
        board(db, pipeline, train_on="wsj")
    with pytest.raises(refvar.RefvarError, match="not been fitted"):
        board(db, "wsj_gpt4", train_on="wsj")
    with pytest.raises(refvar.RefvarError, match="The classifier bare failed"):
        board(db, {"bare": make_pipeline(LogisticRegression())})


@pytest.mark.slow
def test_the_table_and_figures_for_a_paper(db, tmp_path):
    options = {"out": tmp_path, "measures": "jsd, accuracy", "caption": "Models & 50% more."}
    scores = board(db, {"GPT_4": "wsj_gpt4"}, **options)
    latex = (tmp_path / "tables" / "leaderboard.tex").read_text()
    [gpt4] = (line for line in latex.splitlines() if line.startswith(r"GPT\_4"))
    assert rf"$^\dagger${scores['jsd']['GPT_4']:.3f} " in gpt4
    assert r"\textbf{0.095 [" in latex.replace("{[}", "[")
    assert rf"\textbf{{{scores['accuracy']['held-out diffusion']:.3f} " in latex
    assert latex.count(r"\textbf") == 2
    assert "people against people" not in latex
    figures = "".join(
        rf"\includegraphics[width=5cm]{{figures/{name}}}" for name in ("leaderboard", "predicted_observed")
    )
    assert "Overfull" not in compiled_latex(tmp_path, rf"\input{{tables/leaderboard}}{figures}")


def test_a_pipeline_gets_and_records_just_the_columns_that_it_picks(db):
    by_pattern = make_column_transformer((OneHotEncoder(), make_column_selector("original_form|animacy")))
    wide = db.sql(
        "FROM slots JOIN responses USING (source, slot) WHERE source = 'wsj_human' AND excluded IS NULL"
    )
    blind = make_pipeline(make_column_transformer((OneHotEncoder(), ["animacy"])), LogisticRegression())
    blind.fit(wide[["animacy", "original_form", "word_distance"]], wide["form"])
    saw = board(db, {"pattern": make_pipeline(by_pattern, LogisticRegression()), "blind": blind})["saw"]
    assert [saw[name].split(";")[0] for name in ("pattern", "blind")] == ["animacy, original_form", "animacy"]


def test_inputs_that_say_nothing_are_pointed_out(db, answers, caplog):
    features = answers[list(FEATURES)]
    in_capitals = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression())
    for fitted in (
        LogisticRegression().fit(pd.get_dummies(features, prefix_sep="__"), answers["form"]),
        in_capitals.fit(features.map(str.title), answers["form"]),
    ):
        caplog.clear()
        board(db, fitted)
        assert "wsj_human has none of those" in caplog.text
    with pytest.raises(refvar.RefvarError, match="no value of paragraph_distance"):
        board(db, XGBClassifier(), columns="paragraph_distance")


def test_skipping_hard_slots_gains_nothing_as_a_file_or_as_a_source(db):
    hardest = db.evaluate("wsj_gpt4", against="wsj_human", show="worst", top=100)["slot"].tolist()
    query = """SELECT slot, coalesce(excluded, form) AS form, n FROM responses
        WHERE source = 'wsj_gpt4' AND slot NOT IN $hardest"""
    easy = db.sql(f"{query} AND coalesce(excluded, 'unacceptable') = 'unacceptable'", {"hardest": hardest})
    db.load(easy, "easy", kind="llm")
    for given in ("easy", {"easy": easy}):
        with pytest.raises(refvar.InputError, match="predictions missing for 100 keys"):
            board(db, given)
    as_source, as_file = (board(db, given, "wsj_gpt4", partial=True) for given in ("easy", {"easy": easy}))
    assert set(as_source["n"]) == {314}
    assert as_source["jsd"]["easy"] == as_source["jsd"]["wsj_gpt4"] == as_file["jsd"]["easy"]


def test_a_corpus_that_lacks_categories_is_scored_on_every_slot(db):
    table = board(db, "vareg")
    assert set(table["n"]) == {414} and "its overall shares for" in table["saw"]["vareg"]


def test_one_sample_in_the_hard_slots_gives_no_squared_error(db):
    slots = db.sql("SELECT slot, 'name' AS form, 5 AS n FROM slots WHERE source = 'wsj_human'")
    table = board(db, {"all": slots, "some": slots.assign(n=[1] * 100 + [5] * 314)})
    assert table["squared_error"][["all", "some"]].isna().tolist() == [False, True]


def test_the_columns_of_an_array_are_not_guessed(db):
    from sklearn.preprocessing import OneHotEncoder

    columns = ["animacy", "paragraph_recency", "sentence_recency", "previous_form", "grammatical_role"]
    rows = db.sql("SELECT * FROM mentions WHERE source = 'wsj' AND n > 0")

    def fitted(inputs):
        pipeline = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression())
        return {"mine": pipeline.fit(inputs, rows["form"], logisticregression__sample_weight=rows["n"])}

    on_array = fitted(rows[columns].to_numpy())
    with pytest.raises(refvar.RefvarError, match="fitted on an array"):
        board(db, on_array)
    assert (
        board(db, on_array, columns=columns)["jsd"]["mine"] == board(db, fitted(rows[columns]))["jsd"]["mine"]
    )


def test_one_correction_covers_all_the_pairs_shown(db):
    from refvar.maths.intervals import holm

    tests = db.evaluate("wsj_gpt4", against="wsj_human", show="tests", resamples=500)
    assert len(tests) == 6 and tests["p_holm"].tolist() == holm(tests["p_value"].to_numpy()).tolist()


def test_strings_that_nothing_vouches_for_are_unverified(full_db):
    slots = full_db.sql("SELECT slot FROM slots WHERE source = 'wsj_human'")
    peoples = full_db.sql("SELECT slot, text FROM responses WHERE source = 'wsj_human' AND excluded IS NULL")
    bananas = slots.assign(text="the banana")
    full_db.load(bananas, "loaded", corpus="wsj", kind="llm")
    table = board(full_db, {"bananas": bananas, "people": peoples}, "loaded")
    assert table["unacceptable"]["bananas"] == 0
    assert table["unverified"][["bananas", "loaded", "people"]].tolist() == [1, 1, 0]
