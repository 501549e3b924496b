import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import refvar
from helpers import FORMS, column, value
from refvar.columns import FEATURES
from refvar.maths.scores import row_scores


@pytest.fixture
def long(db):
    """The corpus's distribution for each slot of wsj_human."""
    return db.sql("""SELECT slot, form, p FROM slots JOIN longitudinal_distribution AS corpus USING (category)
        WHERE slots.source = 'wsj_human' AND corpus.source = 'wsj' ORDER BY ALL""")


@pytest.fixture
def wide(long):
    return long.pivot(index="slot", columns="form", values="p").reset_index()


def board(db, *predictors, against="wsj_human", **options):
    return db.evaluate(*predictors, against=against, resamples=500, **options).set_index("predictor")


def test_baselines_give_the_reference_values(db):
    table = board(db, "wsj_gpt4")
    expected = {
        "uniform": 0.199,
        "corpus category": 0.167,
        "constant": 0.159,
        "wsj_gpt4": 0.160,
        "held-out diffusion": 0.115,
        "held-out original form": 0.102,
        "held-out category": 0.095,
    }
    assert table["jsd"][list(expected)].tolist() == pytest.approx(list(expected.values()), abs=6e-4)
    assert table["jsd"][["people against people", "sampling floor"]].tolist() == pytest.approx(
        [0.073, 0.02], abs=0.005
    )
    assert set(table["n"]) == {414} and table["jsd"]["wsj_gpt4"] > table["jsd"]["constant"]
    assert ((table["low"] < table["jsd"]) & (table["jsd"] < table["high"])).all()


def test_the_measures_of_one_slot():
    [scores] = row_scores(np.array([[0.25, 0.25, 0.5]]), np.array([[0.0, 5, 5]]))
    assert scores[1:] == pytest.approx([1.5, 0.25, 0.5, 0.5, 1, 0.125 - 0.5 / 9], abs=1e-4)


def test_every_layout_gives_the_same_score(db, long, wide, tmp_path):
    by_features = db.sql(
        "SELECT * EXCLUDE (category, n, total) FROM longitudinal_distribution WHERE source = 'wsj'"
    )
    wide.to_csv(tmp_path / "european.csv", sep=";", decimal=",")
    layouts = {
        "long": long.sample(frac=1, random_state=0),
        "wide": wide[["pronoun", "slot", "name", "description"]],
        "mention": wide.rename(columns={"slot": "Mention"}),
        "prefixed": wide.rename(columns={form: f"p_{form}" for form in FORMS}).assign(prediction="name"),
        "features": by_features,
        "labels": long.assign(n=(long["p"] * 1e9).round().astype(int)).drop(columns="p"),
    }
    table = board(db, layouts, tmp_path / "european.csv")
    assert table["jsd"][[*layouts, "european"]].tolist() == pytest.approx(
        [table["jsd"]["corpus category"]] * 7
    )


def test_sampled_labels(db, caplog):
    sampled = db.sql("SELECT slot, label AS form FROM responses, range(n) WHERE source = 'wsj_human'")
    assert board(db, sampled)["jsd"]["predictions"] == pytest.approx(0, abs=1e-5)
    assert "711 labels are unacceptable" in caplog.text


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t[1:], "missing for 1 keys"),
        (lambda t: pd.concat([t, t[:1]]), "row 415: a duplicate"),
        (lambda t: pd.concat([t, t[:1].assign(slot="typo")]), "1 unknown keys.*typo"),
        (lambda t: t.assign(name=t["name"] + 0.2), "row 1: not a distribution"),
        (lambda t: t.assign(name=np.nan), "row 1: name is ''"),
        (lambda t: t.assign(description=-0.5, name=0.5, pronoun=1.0), "no probability"),
        (lambda t: t.drop(columns="name"), "no column name"),
        (lambda t: t.melt("slot", var_name="form", value_name="score"), "name the column score p"),
        (lambda t: t[["slot"]].assign(form="pronoun", prediction="name"), "both form and prediction"),
        (lambda t: pd.concat([t[["slot"]].assign(form="name", count=c) for c in (1, 2)]), "column count"),
        (
            lambda t: pd.concat([t[["slot"]].assign(form="name", model=m) for m in "ab"]),
            "more than one model",
        ),
        (lambda t: t[["slot"]].assign(form="noun"), "unknown form 'noun'"),
    ],
)
def test_nothing_is_dropped_in_silence(db, wide, spoil, message):
    with pytest.raises(refvar.InputError, match=message):
        board(db, spoil(wide))


def test_partial_scores_every_row_on_the_same_slots(db, wide, caplog):
    table = board(db, wide[:100], partial=True)
    assert set(table["n"]) == {100} and "missing for 314" in caplog.text
    assert table["jsd"]["predictions"] == pytest.approx(table["jsd"]["corpus category"])


def test_classifiers(db):
    answers = db.sql("SELECT * FROM parallel_distribution, range(n) WHERE source = 'wsj_human'")
    no_names = answers[answers["form"] != "name"]
    fitted = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(
        no_names[list(FEATURES)], no_names["form"]
    )
    assert db.evaluate(fitted, against="wsj_human", show="slots")["predicted_name"].max() == 0
    assert board(db, LogisticRegression())["jsd"]["LogisticRegression"] < 0.11
    with pytest.raises(refvar.RefvarError, match="classes must be forms"):
        board(db, fitted.fit(answers[list(FEATURES)], answers["form"] == "name"))


def test_the_other_tables_and_the_command(db, wide, cli, tmp_path):
    wide.to_csv(tmp_path / "uniform.csv", index=False)
    db.close()

    def shown(table):
        arguments = ["uniform.csv", "--against", "wsj_human", "--show", table, "--resamples", 999]
        return pd.DataFrame(
            json.loads(cli("evaluate", *arguments, "--db", db._session.path, "--format", "json")[1])
        )

    means = shown("leaderboard").set_index("predictor")["jsd"]
    assert means["uniform"] < means["uniform (baseline)"]
    tests = shown("tests").set_index("b")
    assert tests["p_holm"]["held-out diffusion"] < 0.05 < tests["p_holm"]["constant"]
    parts = shown("breakdown").query("predictor == 'uniform'")
    for name in (*FEATURES, "genre", "entropy"):
        part = parts[parts["breakdown"] == name]
        assert np.average(part["jsd"], weights=part["n"]) == pytest.approx(means["uniform"])
    assert shown("worst")["jsd"].tolist() == shown("slots")["jsd"].nlargest(10).tolist()


def test_against_a_corpus(full_db):
    by_mention = full_db.sql("""SELECT mention, d.form, p FROM mentions JOIN longitudinal_distribution AS d
        USING (source, category) WHERE source = 'vareg' AND excluded IS NULL""")
    assert board(full_db, by_mention, against="vareg")["jsd"]["predictions"] == pytest.approx(0, abs=1e-9)
    assert full_db.evaluate("wsj", against="vareg", show="worst")["text"].str.contains(r"\[.+\]").all()
    assert full_db.evaluate("wsj_gpt4", against="wsj_human", show="worst")["text"].str.contains("GAP").all()


def test_without_documents_it_says_what_was_resampled(db):
    table = board(db, against="wsj")
    assert set(table["resampled"]) == {"categories"}
    assert table["jsd"]["uniform"] == pytest.approx(0.175, abs=0.002)


def test_shrinkage_beats_frequency_on_held_out_halves(db):
    counts = db.sql(
        "SELECT * EXCLUDE (total) FROM category_counts WHERE source = 'wsj' ORDER BY category, form"
    )
    for seed in range(5):
        half = np.random.default_rng(seed).binomial(counts["n"], 0.5)
        db.load(counts.assign(n=half), f"half{seed}")
        db.load(counts.assign(n=counts["n"] - half), f"rest{seed}")
    query = """SELECT avg(d), sum(d * size) / sum(size) FROM (
        SELECT jsd(list(a.p ORDER BY form), list(b.p ORDER BY form)) AS d, sum(b.n) AS size
        FROM {} AS a JOIN longitudinal_distribution AS b USING (category, form)
        WHERE a.source LIKE 'half_' AND b.source = replace(a.source, 'half', 'rest') GROUP BY a.source, category)"""
    shrunk, raw = (
        db.sql(query.format(view)).to_numpy() for view in ("shrunk_distribution", "longitudinal_distribution")
    )
    assert (shrunk < raw).all()
    assert column(
        db, "SELECT DISTINCT round(sum(p), 9) FROM shrunk_distribution GROUP BY source, category"
    ) == [1]


def test_intervals_and_curves(db):
    table = db.intervals("vareg")
    assert ((table["low"] <= table["p"]) & (table["p"] <= table["high"]) & (table["shrunk_p"] > 0)).all()
    for source, sizes in (("wsj", [100, 15219]), ("wsj_human", [2, 7])):
        curve = db.curve(source, sizes)
        assert curve["jsd"].is_monotonic_decreasing and curve["jsd"].iloc[-1] < curve["held_out_jsd"].iloc[-1]
    assert db.curve("wsj", [15219])["held_out_jsd"][0] == pytest.approx(0.0041, abs=3e-4)


def test_alpha_corrected_entropy_and_odd_participants(empty_db):
    answers = [(slot, who, FORMS[slot % 2]) for slot in range(10) for who in "abc"]
    answers += [(slot, "contrary", "pronoun") for slot in range(10)] + [
        (slot, "careless", "other") for slot in range(10)
    ]
    empty_db.load(pd.DataFrame(answers, columns=["slot", "participant", "form"]), "study")
    # 40 values (15, 15 and 10); each slot has 6 ordered pairs that disagree, weighted by 1/3.
    assert value(empty_db, "SELECT alpha FROM agreement") == pytest.approx(1 - 39 * 20 / (1600 - 550))
    assert column(
        empty_db, "SELECT participant FROM participant_agreement WHERE flag IS NOT NULL ORDER BY 1"
    ) == ["careless", "contrary"]
    assert value(empty_db, "SELECT corrected_entropy - entropy FROM slot_entropy") == pytest.approx(
        1 / 8 / np.log(2)
    )


def test_any_attribute_is_a_key_and_forms_are_summed_for_a_coarser_inventory(db, wide):
    by_genre = pd.DataFrame({"genre": ["news", "wiki", "review"], "form": ["name", "pronoun", "pronoun"]})
    by_slot = db.sql("SELECT slot, form FROM slots JOIN by_genre USING (genre) WHERE source = 'vareg_human'")
    scores = board(db, {"genre": by_genre, "slot": by_slot}, against="vareg_human")["jsd"]
    assert scores["genre"] == scores["slot"]
    db.add_features("two", forms="two")
    scores = board(db, wide, features="two")["jsd"]
    assert scores["predictions"] == pytest.approx(scores["corpus category"], abs=1e-5)


@pytest.mark.parametrize("answers", [2, 5, 20])
def test_the_floor_is_what_the_truth_scores(empty_db, answers):
    random = np.random.default_rng(0)
    truth = pd.DataFrame(random.dirichlet([1, 2, 2], 2000), columns=FORMS).rename_axis("slot")
    empty_db.load(pd.DataFrame(random.multinomial(answers, truth), truth.index, FORMS), "simulated")
    scores = board(empty_db, truth, against="simulated")["jsd"]
    assert scores["sampling floor"] == pytest.approx(scores["predictions"], rel=0.1)
