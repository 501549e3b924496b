"""Users' own forms, roles and conditions. The larger tables are simulated."""

import itertools
import math
import re
import shlex

import duckdb
import numpy as np
import pandas as pd
import pytest

import refvar
from helpers import column, rows, value

MIXED = pd.DataFrame({"form": ["zero", "empty", "Pronoun", "name", "demonstrative"], "n": [1, 2, 4, 8, 16]})
DROPPED = pd.DataFrame({"form": ["zero", "pronoun"], "n": [30, 10]})


def counts(database, features):
    return dict(rows(database, f"SELECT form, n FROM features_{features}.form_totals"))


def test_own_forms_and_roles(cli, shared_data):
    path = shared_data / "awkward" / "own_forms.csv"
    code, _, said = cli("load", path, "--name", "mine", "--column", "form=real", "--forms", "zero, realized")
    assert code == 0 and "roles of its own: oblique" in said
    assert (
        cli("features", "add", "all_forms", "--forms", "zero, realized", "--by", "grammatical_role, speaker")[
            0
        ]
        == 0
    )
    with refvar.connect() as database:
        assert counts(database, "all_forms") == {"zero": 3, "realized": 32}
        entropies = "SELECT grammatical_role, normalised_entropy FROM features_all_forms.category_entropy"
        assert dict(rows(database, entropies)) == pytest.approx(
            {"oblique": 0, "subject": refvar.entropy_bits([3, 20])}
        )


@pytest.mark.parametrize(
    ("forms", "expected"),
    [
        ("zero, pronoun, lexical = name + description", {"zero": 3, "pronoun": 4, "lexical": 24}),
        ("Empty, overt = Pron + name + description,", {"empty": 3, "overt": 28}),
        (["description", "demonstrative"], {"description": 0, "demonstrative": 16}),
    ],
)
def test_inventories(empty_db, forms, expected):
    empty_db.load(MIXED, "mine")
    empty_db.add_features("mine", forms=forms)
    assert counts(empty_db, "mine") == expected
    left_out = value(empty_db, "SELECT coalesce(sum(n), 0) FROM features_mine.left_out_forms")
    assert left_out == 31 - sum(expected.values())


@pytest.fixture(scope="module")
def without_sets():
    with refvar.connect(":memory:") as database:
        database.load(MIXED, "mine")
        database.drop_features("own_forms")
        yield database


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"forms": "four"}, "Unknown form inventory"),
        ({"forms": "zero, pronon"}, "Unknown form 'pronon'"),
        ({"forms": "zero, empty"}, "cannot count as both"),
        ({"forms": "zero, zero"}, "Two forms"),
        ({"forms": "all = zero + name"}, "2 to 10 forms, not 1"),
        ({"forms": ", ".join("abcdefghijk")}, "2 to 10 forms, not 11"),
        ({"forms": "zero, it's"}, "Cannot read the form"),
        ({"forms": "zero, lexical ="}, "Cannot read the form"),
        ({"forms": "zero, unknown"}, "cannot be a form"),
        ({"forms": "zero, n"}, "already have a column n"),
        ({"forms": "zero, name", "by": "animacy AS zero"}, "already have a column zero"),
        ({"where": "speeker = 'A'"}, "Unknown column 'speeker'"),
        ({"where": "TRUE; DROP TABLE mention_records"}, "expressions alone"),
        ({"where": "genre = 'a', genre = 'b'"}, "one condition"),
        ({"where": "animacy"}, "BOOL"),
    ],
)
def test_bad_sets_are_refused(without_sets, options, message):
    with pytest.raises(refvar.RefvarError, match=message):
        without_sets.add_features("mine", **options)
    assert without_sets.features().empty


def test_a_shared_inventory_lasts_as_long_as_a_set_has_it(empty_db):
    empty_db.load(MIXED, "mine")
    empty_db.drop_features("own_forms")
    for name in "ab":
        empty_db.add_features(name, forms="zero, name")
    empty_db.drop_features("a")
    assert counts(empty_db, "b") == {"zero": 3, "name": 8}
    empty_db.drop_features("b")
    assert column(empty_db, "SELECT DISTINCT inventory FROM form_inventories ORDER BY 1") == [
        "five",
        "three",
        "two",
    ]


def test_own_forms_belong_to_one_load_and_may_head_columns(empty_db):
    wide = pd.DataFrame({"speaker": ["A"], "Zero": [1], "Full NP": [2], "other": [4], "cl": [8]})
    forms = "zero, full NP, other, clitic"
    empty_db.load(wide, "wide", forms=forms, labels={"cl": "clitic"})
    empty_db.add_features("own", forms=forms)
    assert counts(empty_db, "own") == {"zero": 1, "full_np": 2, "other": 4, "clitic": 8}
    with pytest.raises(refvar.InputError, match="unknown form 'clitic'"):
        empty_db.load(pd.DataFrame({"form": ["clitic"]}), "later")
    with pytest.raises(refvar.InputError, match="no column of counts for clitic"):
        empty_db.load(wide, "later", forms=forms)


@pytest.mark.parametrize(
    "command",
    [
        ["sql", "FROM form_totals"],
        ["intervals", "mine"],
        ["compare", "mine", "mine"],
        ["report", "--splits", 0],
    ],
)
def test_a_share_comes_with_what_it_left_out(cli, command):
    DROPPED.assign(animacy="human").to_csv("a.csv", index=False)
    cli("load", "a.csv", "--name", "mine")
    cli("features", "drop", "own_forms")
    code, _, said = cli(*command)
    assert code == 0 and "leave out 30 zero" in said


def test_a_query_is_told_once_and_only_about_its_own_sources(db, caplog):
    db.load(DROPPED, "mine")
    db.drop_features("own_forms")
    db.add_features("z", forms="zero, pronoun")
    caplog.clear()
    db.sql("FROM form_totals WHERE source = 'vareg'")
    db.sql("FROM features_z.form_totals WHERE source = 'mine'")
    assert not caplog.text
    for _ in range(2):
        db.sql("FROM form_totals")
    assert caplog.text.count("leave out 30 zero. The feature set z counts them") == 1


def test_a_condition_changes_no_antecedent(empty_db):
    table = {"form": ["name", "description", "pronoun", "name"], "speaker": ["A", "B", "A", None]}
    empty_db.load(pd.DataFrame(table).assign(document="d", entity="e", sentence=range(4)), "mine")
    empty_db.add_features("a", where="speaker = 'A'")
    assert rows(empty_db, "SELECT previous_form, excluded FROM features_a.mentions ORDER BY sentence") == [
        ("first_mention", None),
        ("name", "filtered"),
        ("description", None),
        ("pronoun", "filtered"),
    ]
    assert rows(empty_db, "SELECT kept, excluded FROM features_a.sources") == [(2, 2)]


def test_a_condition_holds_for_slots_and_every_analysis(db):
    db.add_features("s", "animacy, sentence_recency", where="grammatical_role = 'subject'")
    subjects = "SELECT sum(n) FROM {} WHERE source = 'wsj_human'"
    expected = value(db, subjects.format("category_totals") + " AND grammatical_role = 'subject'")
    for view in ("category_totals", "parallel_distribution"):
        assert value(db, subjects.format(f"features_s.{view}")) == expected
    slots = value(db, "SELECT slots FROM features_s.sources WHERE source = 'wsj_human'")
    assert len(db.predict("wsj_human", "vareg_human", features="s", model="logistic")) == slots < 414
    assert len(db.predict("wsj", "wsj_human", features="s", model="logistic")) == 6
    assert db.compare("wsj_human", "wsj", where_b="genre = 'news'", features="s")["n_a"].sum() == expected


def simulated(database, forms):
    random, size = np.random.default_rng(0), 600
    mentions = {
        "document": np.arange(size) // 50,
        "entity": random.integers(3, size=size),
        "sentence": np.arange(size),
        "form": random.choice(forms, size),
        "grammatical_role": random.choice(["subject", "Indirect object"], size),
    }
    database.load(pd.DataFrame(mentions), "corpus", forms=forms)
    answers = pd.DataFrame(itertools.product(range(1, size, 10), range(8)), columns=["slot", "participant"])
    for kind in ("human", "llm"):
        database.load(
            answers.assign(form=random.choice(forms, len(answers))), kind, corpus="corpus", kind=kind
        )
    database.add_features("own", "grammatical_role, sentence_distance > 2 AS far", forms=forms)


@pytest.mark.parametrize("size", [2, 10])
def test_every_analysis_takes_two_to_ten_forms(empty_db, tmp_path, size):
    forms = ["zero", "np_def", *(f"kind{number}" for number in range(8))][:size]
    simulated(empty_db, forms)
    own = {"features": "own"}
    assert set(empty_db.intervals("corpus", **own)["form"]) == set(forms)
    predicted = empty_db.predict("human", "human", using="llm", **own)
    assert list(predicted.columns) == ["slot", *sorted(forms)]
    labels = predicted[["slot"]].assign(form=forms[-1])
    board = empty_db.evaluate({"ours": predicted, "one": labels}, against="human", resamples=100, **own)
    scores = board.set_index("predictor")["jsd"]
    assert scores["ours"] == pytest.approx(scores["uniform"], abs=0.03) and scores["one"] > scores["ours"]
    with pytest.raises(refvar.RefvarError, match=r"paragraph"):
        empty_db.predict("human", "human", model="paragraph_status", **own)
    empty_db.train("corpus", splits=1, training="counts", **own)
    page = empty_db.report(out=tmp_path, **own).read_text()
    assert "H3 needs the form pronoun" in page and "H5, " in page
    entropy = "SELECT max(abs(normalised_entropy * ? - entropy)) FROM features_own.slot_entropy"
    assert value(empty_db, entropy, [math.log2(size)]) < 1e-9


@pytest.mark.parametrize("size", [3, 6, 10])
def test_shrinkage_holds_out_balanced_halves_of_every_form(empty_db, size):
    forms = [f"kind{number}" for number in range(size)]
    empty_db.load(pd.DataFrame({"form": forms}), "mine", forms=forms)
    empty_db.add_features("own", forms=forms)
    view = value(
        empty_db,
        "SELECT sql FROM duckdb_views() WHERE schema_name = 'features_own' AND view_name = 'shrinkage_strength'",
    )
    steps = view[view.index("WITH") : view.rindex("SELECT")]
    sides = np.array(column(empty_db, f"{steps} SELECT list(side ORDER BY number) FROM sides GROUP BY form"))
    assert not sides.sum(axis=1).any()
    np.testing.assert_array_equal(sides @ sides.T, np.eye(size) * sides.shape[1])


def test_an_exported_query_takes_forms_without_a_database(cli):
    connection = duckdb.connect()
    connection.register("t", pd.DataFrame({"form": ["zero", "Clitic", "name"], "n": [1, 2, 4]}))
    sql = cli(
        "export-sql",
        "form_totals",
        "--mentions",
        "t",
        "--columns",
        "form, n",
        "--forms",
        "zero, overt = clitic + name",
    )[1]
    assert sorted(connection.sql(sql).select("form, n").fetchall()) == [("overt", 6), ("zero", 1)]


def test_the_notice_leaves_a_users_search_path_alone(db):
    db.add_features("two", forms="two")
    db.sql("ATTACH ':memory:' AS other; USE other")
    assert len(db.sql("FROM tallies.features_two.form_totals")) == 10
    assert value(db, "SELECT current_database()") == "other"


@pytest.mark.parametrize("by", ["animacy", "mood", "upper(mood) AS mood"])
def test_a_condition_means_the_column_whatever_the_features(empty_db, by):
    empty_db.load(pd.DataFrame({"form": "name", "mood": ["calm", "wild", None]}), "mine")
    assert empty_db.add_features("mine", by, where="mood <> 'calm'")["kept"].tolist() == [1]


def test_answers_lost_with_their_originals_are_told_of(empty_db, caplog):
    answers = {"slot": ["a", "b"], "form": ["name", "pronoun"], "original_form": ["zero", "description"]}
    empty_db.load(pd.DataFrame(answers), "mine")
    empty_db.sql("FROM form_totals")
    assert "leave out 1 answers to slots" in caplog.text and "--features own_forms" in caplog.text


@pytest.mark.parametrize("forms", ["three", "two", "pronoun, lexical = name + description"])
def test_the_advice_for_zeros_keeps_what_the_user_defined(cli, tmp_path, caplog, forms):
    spoken = {
        "form": ["zero", "pronoun", "name", "description"] * 3,
        "speaker": sorted(["Kim", "Lee", "Ola"] * 4),
    }
    with refvar.connect(tmp_path / "refvar.duckdb") as database:
        database.load(pd.DataFrame(spoken), "spoken")
        database.add_features("mine", "speaker = 'Kim' AS is_host", forms=forms, where="speaker <> 'Lee'")
        command = re.findall(r"run `refvar (.*)` and use", caplog.text)[-1]
        page = database.report("spoken", features="mine", splits=0, out=tmp_path / "out").read_text()
        assert cli(*shlex.split(command))[0] == 0
        counted = (
            "SELECT is_host, form, n FROM features_{}.category_counts WHERE (form = 'zero') = ? ORDER BY ALL"
        )
        assert rows(database, counted.format("all_forms"), [False]) == rows(
            database, counted.format("mine"), [False]
        )
        assert rows(database, counted.format("all_forms"), [True]) == [
            ("false", "zero", 1),
            ("true", "zero", 1),
        ]
    assert "--by" in page and "--where" in page and "Kim" not in page and "Lee" not in page
    joined = re.findall(r"The form (\w+) stands for name and description", page)
    assert joined == {"three": [], "two": ["non_pronoun"]}.get(forms, ["lexical"])
