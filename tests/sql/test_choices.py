"""The obvious query on `choices` gives the right number."""

import duckdb
import pandas as pd
import pytest

from helpers import column, rows, value
from refvar.columns import FEATURES

COUNTED = "SELECT source, category, form, count(*) FROM {}.choices GROUP BY ALL ORDER BY ALL"
STORED = "SELECT source, category, form, n FROM {}.category_counts WHERE n > 0 ORDER BY ALL"
POSSESSIVES = """SELECT avg((form = 'pronoun')::INT) FROM choices
    WHERE source = 'wsj_human' AND grammatical_role = 'possessive'"""


@pytest.mark.parametrize("which", ["db", "full_db"])
def test_counting_its_rows_gives_the_stored_counts(request, which):
    database = request.getfixturevalue(which)
    database.add_features("far", "genre, word_distance > 20 AS far", forms="five", where="animacy = 'human'")
    for schema in ("main", "features_far"):
        assert rows(database, COUNTED.format(schema)) == rows(database, STORED.format(schema)) != []
    assert value(database, POSSESSIVES) == pytest.approx(0.707, abs=5e-4)
    assert column(database, "SELECT DISTINCT n FROM choices") == [1]


@pytest.mark.parametrize("n", [1, 999, 1000, 1001, 2500])
def test_a_count_is_that_many_rows(empty_db, n):
    empty_db.load(pd.DataFrame({"form": ["name", "pronoun"], "n": [n, 0]}), "mine")
    assert rows(empty_db, "SELECT form, count(*) FROM choices GROUP BY 1") == [("name", n)]


@pytest.mark.parametrize("view", ["choices", "mentions", "slots"])
def test_a_feature_set_keeps_the_standard_features(db, view):
    db.add_features("few", "genre")
    listed = f"SELECT DISTINCT source, {', '.join(FEATURES)} FROM {{}}.{view} ORDER BY ALL"
    assert rows(db, listed.format("features_few")) == rows(db, listed.format("main"))


def test_own_columns_have_their_types_while_their_source_is_there(empty_db, caplog):
    spoken = {"form": ["name", "pronoun"], "age": ["9", "10"], "rate": ["1.5", "NA"], "code": ["07", "8"]}
    empty_db.load(pd.DataFrame(spoken), "spoken")
    empty_db.add_features("two", forms="two")
    for schema in ("main", "features_two"):
        found = rows(empty_db, f"SELECT age, rate, code FROM {schema}.choices ORDER BY age")
        assert found == [(9, 1.5, "07"), (10, None, "8")]
    empty_db.load(pd.DataFrame({"form": ["name"], "age": ["old"]}), "other")
    assert rows(empty_db, "SELECT max(age), max(age_as_text) FROM choices") == [(10, "old")]
    assert "In choices, that text is age_as_text" in caplog.text
    empty_db.drop("spoken")
    assert "rate" not in empty_db.sql("FROM choices")


def test_a_column_of_each_answer_is_not_filled_from_its_slot(empty_db):
    empty_db.load(pd.DataFrame({"mention": ["m"], "form": "name", "gender": "fem"}), "corpus")
    answers = {"slot": "m", "form": "name", "participant": ["a", "b", "c"], "gender": ["fem", "masc", None]}
    empty_db.load(pd.DataFrame(answers), "answers", corpus="corpus")
    found = column(empty_db, "SELECT gender FROM choices WHERE source = 'answers' ORDER BY participant")
    assert found == ["fem", "masc", None]
    empty_db.add_features("own", "gender")
    of_slots = "SELECT DISTINCT gender FROM features_own.category_counts WHERE source = 'answers'"
    assert column(empty_db, of_slots) == ["unknown"]


def test_a_number_stays_a_number_as_a_feature(db):
    db.load(pd.DataFrame({"form": "name", "age": ["9", "10", "NA"]}), "mine")
    db.add_features("plain", "word_distance, age")
    query = "SELECT max(word_distance), max(age), count(age) FROM {}.choices"
    assert rows(db, query.format("features_plain")) == rows(db, query.format("main")) == [(414, 10, 2)]


def test_every_built_in_source_has_examples(full_db):
    counts = dict(rows(full_db, "SELECT source, count(*) FROM examples GROUP BY 1"))
    kept = dict(rows(full_db, "SELECT source, kept FROM sources"))
    # Only the mentions that were slots have their text.
    assert counts == kept | {"wsj": 417}
    same_place = """SELECT bool_and(choices.context = slots.context)
        FROM choices JOIN slots USING (source, slot)"""
    assert value(full_db, same_place)


def test_wsj_slots_have_the_distances_of_their_texts(full_db, db):
    slots = full_db.sql("FROM slots WHERE source = 'wsj_human' ORDER BY document, gap_number")
    later, first = slots[slots["gap_number"] > 1], slots[slots["gap_number"] == 1]
    assert first["word_distance"].isna().all() and later["word_distance"].notna().mean() > 0.98
    known = later[later["sentence_distance"].notna()]
    assert ((known["sentence_distance"] == 0) == (known["sentence_recency"] == "same")).all()
    assert known["word_distance"].corr(known["sentence_distance"]) > 0.8
    distances = (
        "SELECT source, slot, word_distance, sentence_distance, antecedent_role FROM slots ORDER BY ALL"
    )
    assert rows(db, distances) == rows(full_db, distances)


def test_it_works_attached_in_a_bare_client(tallies_file):
    with duckdb.connect() as bare:
        bare.execute(f"ATTACH '{tallies_file}' AS refs (READ_ONLY)")
        assert bare.sql("SELECT count(*) FROM refs.choices").fetchall() == [(55786,)]
        assert len(bare.sql("FROM refs.choices LIMIT 5").fetchall()) == 5
        assert bare.sql("SELECT refs.jsd([1, 0], [0, 1])").fetchall() == [(1,)]
