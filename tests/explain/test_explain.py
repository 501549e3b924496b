import io
import re
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import refvar
from helpers import column, rows, simulated_mentions, value
from refvar import RefvarError

MODEL = "grammatical_role + distance + (1 | speaker)"


@pytest.fixture
def simulated(empty_db):
    empty_db.load(simulated_mentions(), "simulated")
    return empty_db


def counted(database, **counts):
    """A source whose `kind` has each of these values, with so many pronouns and names."""
    database.load(
        pd.DataFrame([(kind, *n) for kind, n in counts.items()], columns=["kind", "pronoun", "name"]).assign(
            description=0
        ),
        "counted",
        replace=True,
    )


def notices(database, kind):
    return column(database, "SELECT message FROM explain_notices WHERE kind = ? ORDER BY position", [kind])


def test_a_tally_and_its_rows_give_one_result(simulated):
    frame = simulated_mentions().drop(columns="document")
    simulated.load(frame.value_counts().reset_index(name="n"), "tally")
    for source in ("simulated", "tally"):
        simulated.explain(source, "form ~ grammatical_role * scale(distance) + (1 + animacy || speaker)")
    for table in ("fits", "coefficients", "groups", "terms", "effects", "notices"):
        of_rows, of_tally = (
            simulated.sql(
                f"FROM explain_{table} WHERE run = ? ORDER BY position", [f"explain:{source}"]
            ).drop(columns=["run", "source"], errors="ignore")
            for source in ("simulated", "tally")
        )
        assert len(of_rows)
        pd.testing.assert_frame_equal(of_rows, of_tally, rtol=1e-6)


@pytest.mark.parametrize("scale", [1, 10**8])
def test_without_groups_it_is_the_textbook_odds_ratio(empty_db, scale):
    counted(empty_db, a=(10 * scale, 30 * scale), b=(24 * scale, 6 * scale))
    b = empty_db.explain("counted", "pronoun ~ kind").iloc[1]
    se = np.sqrt((1 / 10 + 1 / 30 + 1 / 24 + 1 / 6) / scale)
    assert [b["odds_ratio"], b["se"], b["high"] - b["estimate"]] == pytest.approx(
        [12, se, 1.959964 * se], rel=1e-4
    )
    assert rows(empty_db, "SELECT converged, n FROM explain_fits") == [(True, 70 * scale)]
    effects = empty_db.explain("counted", "pronoun ~ kind", show="effects")
    assert list(effects["predicted"]) == pytest.approx([0.25, 0.8], abs=1e-5) == list(effects["observed"])


def test_the_reference_is_alphabetical_and_can_be_changed(empty_db):
    counted(empty_db, Zebra=(5, 5), apple=(2, 8), Éclair=(6, 4))
    table = empty_db.explain("counted", "pronoun ~ kind")
    assert list(table["value"][1:]) == ["Éclair", "Zebra"]
    assert set(table["reference"][1:]) == {"apple"}
    changed = empty_db.explain("counted", "Pronoun ~ Kind", reference={"Kind": "zebra"})
    assert list(changed["estimate"]) == pytest.approx([0, logit(0.2), logit(0.6)], abs=1e-4)


def test_factor_weights(empty_db):
    counted(empty_db, a=(10, 30), b=(24, 6), c=(5, 5))
    weights = empty_db.explain("counted", "pronoun ~ kind", show="weights")
    log_odds = logit([0.25, 0.8, 0.5])
    expected = expit([log_odds.mean(), *(log_odds - log_odds.mean())[[1, 2, 0]]])
    assert list(weights["factor_weight"]) == pytest.approx(expected, abs=1e-4)
    assert list(weights["n"]) == [80, 30, 10, 40]
    assert weights["weight_range"][1] == pytest.approx(np.ptp(expected[1:]), abs=1e-4)
    lines = re.findall(r"quad{}(\w+).* (\S+) &  & ", weights.attrs["latex"])
    assert lines == [("b", "0.78"), ("c", "0.48"), ("a", "0.23"), ("Range", "0.55")]
    assert "Weight" not in empty_db.explain("counted", "pronoun ~ kind", contrasts="sum").attrs["latex"]


def test_form_is_a_sequence_of_choices_whose_predictions_sum_to_one(simulated):
    both = simulated.explain("simulated", f"form ~ {MODEL}")
    totals = column(simulated, "SELECT sum(predicted) FROM explain_effects GROUP BY feature, value")
    assert totals == pytest.approx([1] * 8)
    first = simulated.explain("simulated", f"pronoun ~ {MODEL}")
    second = simulated.explain("simulated", f"name ~ {MODEL}", where="form <> 'pronoun'")
    assert list(both["estimate"]) == pytest.approx([*first["estimate"], *second["estimate"]])


@pytest.mark.parametrize(
    ("forms", "choices"),
    [
        ("description, name, pronoun, zero", [("pronoun", "name, description"), ("name", "description")]),
        ("full = description, name, pronoun", [("full", "name, pronoun"), ("name", "pronoun")]),
        ("two", [("pronoun", "non_pronoun")]),
    ],
)
def test_the_order_of_the_choices(simulated, forms, choices):
    simulated.add_features("mine", "distance > 2 AS far", forms=forms, where="animacy = 'human'")
    fit = simulated.explain("simulated", "form ~ far", features="mine", show="fit")
    assert list(zip(fit["outcome"], fit["against"], strict=True)) == choices
    assert fit["n"][0] == (simulated_mentions()["animacy"] == "human").sum()
    assert fit.attrs["run"] == "explain/mine:simulated"


def test_the_default_formula_has_known_features_and_natural_groups(simulated, db, caplog):
    formula = simulated.explain("simulated").attrs["formula"]
    assert formula == "form ~ grammatical_role + animacy + (1 | speaker) + (1 | document)"
    assert formula in caplog.text
    assert "previous_form is unknown for 100%" in caplog.text
    assert db.explain("vareg_human").attrs["formula"].endswith("paragraph_recency + (1 | slot)")
    assert "|" not in db.explain("wsj").attrs["formula"]


def test_entities_are_grouped_within_their_document(empty_db):
    pairs = [("a", "1"), ("b", "1"), ("a/1", "x"), ("a", "1/x")] * 150
    empty_db.load(
        simulated_mentions().assign(document=[d for d, _ in pairs], entity=[e for _, e in pairs]), "mine"
    )
    assert list(empty_db.explain("mine", "pronoun ~ (1 | entity)", show="groups")["group_count"]) == [4]


def test_dropped_rows_are_counted(db, caplog):
    fit = db.explain("vareg_human", "pronoun ~ log1p(word_distance) + (1 | slot)", show="fit")
    first = value(
        db,
        "SELECT sum(n) FROM category_totals WHERE source = 'vareg_human' AND previous_form = 'first_mention'",
    )
    assert (fit["dropped"][0], fit["n"][0]) == (first, 9113 - first)
    assert f"word_distance for {first}, which include every first mention" in caplog.text


def test_aliased_terms_are_named(db):
    table = db.explain("vareg", "name ~ previous_form + sentence_recency + paragraph_recency")
    shared = table[table["value"] == "first_mention"]
    assert list(shared["note"]) == ["includes aliased terms", "aliased", "aliased"]
    assert list(shared["estimate"].isna()) == [False, True, True]
    [notice] = notices(db, "aliased")
    assert "sentence_recency = first_mention; paragraph_recency = first_mention" in notice
    assert column(db, "SELECT df FROM explain_terms ORDER BY position") == [2, 1, 1]
    assert column(db, "SELECT DISTINCT value FROM explain_effects WHERE stands_apart") == ["first_mention"]
    # No prediction mixes a first mention with a previous form.
    firsts = rows(db, "SELECT predicted, observed FROM explain_effects WHERE value = 'first_mention'")
    assert np.ravel(firsts) == pytest.approx([firsts[0][1]] * 6, abs=1e-4)
    weights = db.explain("vareg", "name ~ previous_form + sentence_recency + animacy", show="weights")
    assert set(weights["feature"][weights["factor_weight"].notna()]) == {"animacy"}


def test_separation_names_the_cell_and_gives_no_estimate(empty_db):
    counted(empty_db, a=(10, 30), b=(24, 6), c=(0, 12))
    table = empty_db.explain("counted", "pronoun ~ kind")
    assert list(table["estimate"]) == pytest.approx([logit(0.25), np.log(12), np.nan], abs=1e-4, nan_ok=True)
    assert table["note"][2] == "separation"
    assert "kind = c (0 of 12 are pronoun)" in notices(empty_db, "separation")[0]
    saturated = 10 * np.log(0.25) + 30 * np.log(0.75) + 24 * np.log(0.8) + 6 * np.log(0.2)
    null = 34 * np.log(34 / 82) + 48 * np.log(48 / 82)
    assert rows(empty_db, "SELECT chi_squared, df FROM explain_terms") == [
        (pytest.approx(2 * (saturated - null)), 2)
    ]
    assert rows(empty_db, "SELECT predicted, low FROM explain_effects WHERE value = 'c'") == [(0, None)]
    assert empty_db.explain("counted", "pronoun ~ kind", reference={"kind": "c"})["estimate"].isna().all()


def test_separation_in_an_interaction_or_by_a_number(empty_db):
    frame = simulated_mentions()
    frame.loc[(frame["grammatical_role"] == "subject") & (frame["animacy"] == "other"), "form"] = "pronoun"
    empty_db.load(frame.assign(words=np.where(frame["form"] == "pronoun", 1, 2 + frame["distance"])), "mine")
    table = empty_db.explain("mine", "form ~ grammatical_role * animacy + (1 + animacy || speaker)")
    assert list(table["note"].dropna()) == ["separation", "aliased"]
    assert "grammatical_role = subject and animacy = other (" in notices(empty_db, "separation")[0]
    assert column(
        empty_db, "SELECT sum(predicted) FROM explain_effects GROUP BY value, by_value"
    ) == pytest.approx([1] * 8)
    with pytest.raises(RefvarError, match=r"predict pronoun perfectly.*rows with words = 2 to 7 \(0 of"):
        empty_db.explain("mine", "pronoun ~ words + (1 | speaker)")


def test_groups_that_say_little_are_pointed_out(empty_db):
    frame = simulated_mentions(300)
    twins = pd.concat([frame.assign(twin=name) for name in "abc"]).assign(own=range(900), language="x")
    empty_db.load(twins.assign(copy=twins["twin"]), "mine")
    fit = empty_db.explain(
        "mine", "pronoun ~ language + (1|twin) + (1|copy) + (1|own) + (1|language)", show="fit"
    )
    assert list(fit.iloc[0][["singular", "converged", "parameters"]]) == [True, True, 2]
    assert "twin has 3" in notices(empty_db, "few_groups")[0]
    assert "the intercept by twin is zero" in notices(empty_db, "singular")[0]
    causes = ["language is x in all", "same as the intercept by twin", "more than one row", "only one group"]
    assert [cause in notice for cause, notice in zip(causes, notices(empty_db, "left_out"), strict=True)] == [
        True
    ] * 4


def test_collinear_terms_are_pointed_out(empty_db):
    frame = simulated_mentions()
    empty_db.load(frame.assign(near=frame["distance"] + (frame["document"] == 0)), "mine")
    table = empty_db.explain("mine", "pronoun ~ distance + near + animacy", show="collinearity")
    assert list(table["gvif"] > 10) == [True, True, False]
    assert notices(empty_db, "collinear")[0].endswith("distance, near.")


def test_a_model_that_does_not_converge_gives_no_table(simulated, monkeypatch):
    monkeypatch.setattr("refvar.explain.models.laplace.MAX_STEPS", 2)
    with pytest.raises(RefvarError, match=r"did not converge\. It has 4 parameters for 600 rows"):
        simulated.explain("simulated", f"pronoun ~ {MODEL}")
    assert rows(simulated, "FROM explain_coefficients") == []


def test_a_model_that_the_rows_cannot_decide_gives_no_table(empty_db):
    frame = simulated_mentions()
    frame["form"] = np.where(
        (frame["speaker"] < "person4") == (frame["animacy"] == "human"), "pronoun", "name"
    )
    with pytest.raises(RefvarError, match="hardly varies within a speaker"):
        empty_db.explain(frame, "pronoun ~ animacy + (1 + animacy | speaker)")
    with pytest.raises(RefvarError, match="3 effects for each of the 300 groups of pair"):
        empty_db.explain(frame.assign(pair=frame.index // 2), "pronoun ~ (animacy + distance | pair)")


def test_users_columns_as_people_type_them(empty_db):
    frame = simulated_mentions().assign(age=lambda rows: (rows["distance"] * 10).astype(str), topic="yes")
    frame.loc[:2, "age"], frame.loc[3:200, "topic"], frame.loc[201:300, "topic"] = (
        ["NA", "n/a", ""],
        "no",
        "Yes",
    )
    empty_db.load(frame, "mine")
    table = empty_db.explain("mine", "pronoun ~ age + topic")
    assert list(table["feature"]) == ["(Intercept)", "age", "topic"]
    assert "age for 3." in notices(empty_db, "dropped")[0]
    assert list(empty_db.explain("mine", "pronoun ~ factor(age)")["value"][1:]) == [
        "10",
        "20",
        "30",
        "40",
        "50",
    ]


def test_a_column_of_answers_elsewhere_does_not_hide_a_corpus_column(simulated):
    simulated.load(pd.DataFrame({"slot": "s", "form": ["name", "pronoun"], "distance": [1, 2]}), "answers")
    near = simulated.explain("simulated", "pronoun ~ distance", where="distance < 3", show="fit")
    assert near["n"][0] == (simulated_mentions()["distance"] < 3).sum()


@pytest.fixture(scope="module")
def with_a_stored_model():
    with refvar.connect(":memory:") as database:
        frame = simulated_mentions().assign(
            row=range(600), score=["0,5", "1"] * 300, damaged=[*map(str, range(599)), "ten"]
        )
        database.load(frame, "mine")
        database.explain("mine", "name ~ 1")
        yield database


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("zero ~ animacy", {}, "must be one of description, name, pronoun, or form"),
        ("pronoun ~ anmacy", {}, "mine has no column 'anmacy'. Did you mean animacy"),
        ("pronoun ~ I(10^row)", {}, "undefined or huge"),
        ("pronoun ~ animacy", {"reference": "animacy=other"}, "maps a factor to a value"),
        ("pronoun ~ form", {}, "cannot stand to the right"),
        ("pronoun ~ previous_form", {}, "previous_form for 600"),
        ("pronoun ~ log(distance)", {}, "undefined or huge for .* as where distance is 0"),
        ("pronoun ~ log(animacy)", {}, "animacy has 'human', which is no number"),
        ("pronoun ~ score", {}, "In mine, score has '0,5'.*a comma marks decimals"),
        ("pronoun ~ damaged", {}, "damaged has 'ten'"),
        ("pronoun ~ distance + factor(distance)", {}, "both as a factor and as a number"),
        ("pronoun ~ factor(row)", {}, r"600 coefficients, 599 of them for factor\(row\)"),
        ("pronoun ~ poly(distance, 6)", {}, "needs over 6 different values"),
        ("distance ~ animacy", {}, 'distance has 6: 0, 1.*Write distance == "5"'),
        ('animacy == "robot" ~ distance', {}, "Accepted: human, other"),
        ("distance > 9 ~ animacy", {}, "holds in none of these rows"),
        ("cbind(distance, 3 - distance) ~ animacy", {}, "needs counts, and 3 - distance is -"),
        ("pronoun ~ animacy", {"pairs": "genre"}, "Unknown fixed factor for --pairs"),
        ("pronoun ~ distance", {"pairs": "distance"}, "is a number"),
        ("pronoun ~ animacy", {"show": "pairs"}, "needs --pairs"),
        ("pronoun ~ animacy", {"against": "pronoun ~ distance"}, "Neither model is a special case"),
        ("pronoun ~ animacy", {"against": "pronoun ~ 0 + animacy"}, "the same model"),
        ("pronoun ~ animacy", {"against": "name ~ 1"}, "the same left side"),
        ("pronoun ~ animacy", {"against": "null"}, "Stored: explain:mine"),
        ("pronoun ~ animacy", {"labels": {"human": "other"}}, "It only renames"),
        ("pronoun ~ animacy", {"labels": {"humans": "people"}}, "Unknown column or value for --label"),
        ("pronoun ~ animacy", {"where": "distance > 99"}, "No kept row of mine meets"),
        ("pronoun ~ animacy", {"where": "form = 'name'"}, "only the form name"),
        ("pronoun ~ animacy", {"where": "1; DROP TABLE mention_records"}, "SQL expressions alone"),
        ("pronoun ~ animacy", {"reference": {"animacy": "robot"}}, "Accepted: human, other"),
        ("pronoun ~ animacy", {"reference": {"genre": "news"}}, "Unknown factor"),
        ("pronoun ~ animacy", {"show": "weights", "contrasts": "treatment"}, "need sum contrasts"),
        ("pronoun ~ animacy", {"name": "../x"}, "name has 1 to 40"),
    ],
)
def test_a_bad_question_is_refused_and_the_stored_model_stays(with_a_stored_model, formula, options, message):
    with pytest.raises(RefvarError, match=message):
        with_a_stored_model.explain("mine", formula, **options)
    assert column(with_a_stored_model, "SELECT formula FROM explain_fits") == ["name ~ 1"]


def test_results_are_stored_like_other_runs(simulated):
    for formula, name in (("name ~ 1", None), ("pronoun ~ animacy", None), ("name ~ animacy", "second")):
        simulated.explain("simulated", formula, name=name)
    found = rows(
        simulated, "SELECT run, formula, is_current FROM runs JOIN explain_fits USING (run) ORDER BY 1"
    )
    assert found == [
        ("explain.second:simulated", "name ~ animacy", True),
        ("explain:simulated", "pronoun ~ animacy", True),
    ]
    assert "numpy" in value(simulated, "SELECT versions FROM runs")
    simulated.load(simulated_mentions(seed=1), "simulated", replace=True)
    assert rows(simulated, "SELECT run FROM runs UNION SELECT run FROM explain_coefficients") == []


def test_a_terminal_shows_progress(simulated, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", Terminal())
    simulated.explain("simulated", f"pronoun ~ {MODEL}")
    assert "Models:" in sys.stderr.getvalue()


def test_effects_are_means_over_the_same_rows_when_a_cell_is_empty(empty_db):
    cells = [("agent", "story", 60, 40, 0), ("patient", "story", 50, 50, 0), ("agent", "essay", 30, 270, 0)]
    empty_db.load(pd.DataFrame(cells, columns=["part", "register", "pronoun", "name", "description"]), "mine")
    effects = empty_db.explain("mine", "pronoun ~ part * register", show="effects")
    assert list(effects["predicted"][:4]) == pytest.approx([0.6, 0.5, 0.1, 0.6], abs=1e-4)
    assert list(effects["averaged_over"][:4]) == [200, 200, 400, 400]
    assert "No row has part = patient and register = essay" in notices(empty_db, "aliased")[0]
    assert "effects of part, register are means over only" in notices(empty_db, "effects")[0]


def test_values_that_only_look_missing_are_kept(empty_db):
    frame = simulated_mentions().assign(before=["null", "overt", "None"] * 200, speaker=["Na", "Nan"] * 300)
    empty_db.load(frame.assign(scale=[*"12345" * 119, *"?" * 5]), "mine")
    fit = empty_db.explain("mine", "pronoun ~ before + scale + (1 | speaker)", show="fit")
    assert (fit["dropped"][0], fit["parameters"][0]) == (0, 9)
    assert "scale is read as 6 categories" in notices(empty_db, "number")[0]
    assert "scale has ? as a value" in notices(empty_db, "spelling")[0]


def test_headings_and_truth_values_can_be_written_as_in_the_sheet(empty_db):
    own = {"Age (yrs)": range(600), "कारक": ["a", "b", "c"] * 200, "Topic": ["TRUE", "FALSE"] * 300}
    empty_db.load(simulated_mentions().assign(**own), "mine")
    fit = empty_db.explain("mine", "pronoun ~ `Age (yrs)` + कारक", where="Topic <> 'TRUE'", show="fit")
    assert (fit["n"][0], fit["parameters"][0]) == (300, 4)


def test_the_journals_table_says_which_rows_it_is_about_and_when_to_doubt_it(simulated):
    simulated.add_features("humans", "grammatical_role", where="animacy = 'human'")
    table = simulated.explain(
        "simulated", "name ~ (1 | grammatical_role)", where="distance = 1", features="humans"
    )
    assert "Only rows where (animacy = 'human') AND (distance = 1)." in table.attrs["latex"]
    assert "very few groups" in table.attrs["latex"]


def test_a_later_choice_drops_only_rows_that_it_had(empty_db):
    table = simulated_mentions()
    table.loc[:99, "animacy"] = "unknown"
    empty_db.load(table, "mine")
    fits = empty_db.explain("mine", "form ~ animacy", show="fit")
    assert fits["dropped"].tolist() == [100, (table["form"][:100] != "pronoun").sum()]
    assert (fits["n"] + fits["dropped"]).tolist() == [len(table), (table["form"] != "pronoun").sum()]


def test_the_role_object_is_explained_where_refvar_derived_it(db, tmp_path):
    db.load(simulated_mentions(), "coded")
    note = "covers obliques and modifiers too"
    derived, coded = (db.explain(source, "pronoun ~ grammatical_role") for source in ("wsj", "coded"))
    assert note in derived.attrs["latex"] and note not in coded.attrs["latex"]
    page = db.report("wsj", splits=0, out=tmp_path).read_text()
    for exhibit in ("source_1_categories", "source_1_feature_entropy", "source_1_model_1_forest"):
        assert note in page.partition(f'id="{exhibit}"')[2].partition("</figure>")[0]
