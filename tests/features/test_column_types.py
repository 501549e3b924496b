"""A load types each own column. Numbers are compared by size, ids stay ids, and missing means one thing."""

import logging

import pandas as pd
import pytest

import refvar
from helpers import column, rows, value
from refvar.db.column_types import column_types
from refvar.features.definition import FeatureSet

TABLE = pd.DataFrame(
    {
        "form": ["name", "pronoun", "pronoun", "name", "name"],
        "word_distance": [1, 2, 3, 4, 5],
        "genre": "news",
        "animacy": "human",
        "length": ["10", "2", "1", "12", "NA"],
        "prev_length": ["9", "11", "3", "4", "7"],
        "code": ["0020", "20", "0020", "0003", "NA"],
        "other_code": ["20", "20", "0020", "0100", "NA"],
        "born": ["1990-05-01", "2001-01-01", "1970-01-01", "NA", "NA"],
        "moved": ["1990-11-01", "1999-01-01", "NA", "1980-01-01", "NA"],
        "score": ["0,5", "10,5", "3,5", "NA", "2"],
        "share": "10%",
        "float_length": ["10.0", "2.0", "1.0", "12.0", "NaN"],
    }
)
# ? stands for unknown.
VALUES = {
    "greatest(length, prev_length)": "10 11 3 12 7",
    "least(length, prev_length)": "9 2 1 4 7",
    "greatest(least(length, prev_length), '5')": "9 5 5 5 7",
    "least(length, prev_length) >= '4'": "true false false true true",
    "greatest(extra['length'], (prev_length))": "10 11 3 12 7",
    "greatest(length, prev_length) > 9": "true true false true false",
    "greatest(length, word_distance) = 3": "false false true false false",
    "list_max([length, prev_length]) = 11": "false true false false false",
    "greatest(length, NULL, prev_length)": "10 11 3 12 7",
    "(length + 1) // 3": "3 1 0 4 ?",
    "length > prev_length": "true false false true ?",
    "trim(length) > trim(prev_length)": "true false false true ?",
    "coalesce(length, '0') > coalesce(prev_length, '0')": "true false false true false",
    "length > '9'": "true false false true ?",
    "length BETWEEN '2' AND '10'": "true true false false ?",
    "length BETWEEN prev_length AND 11": "true false false false ?",
    "CASE WHEN genre = 'news' THEN length ELSE prev_length END > prev_length": "true false false true ?",
    "CASE length WHEN 10 THEN 'ten' ELSE 'other' END": "ten other other other other",
    "length = word_distance": "false true false false ?",
    "replace(score, ',', '.') > 3": "false true true ? false",
    "regexp_replace(score, ',', '.') > regexp_replace(length, ',', '.')": "false true true ? ?",
    "try(length) > lower(prev_length)": "true false false true ?",
    "split_part(float_length, '.', 1) > '9' AND length <> 'NA'": "true false false true false",
    "list_aggregate([length, prev_length], 'max') = 10": "true false false false false",
    "left(born, 4) > '1980'": "true true false ? ?",
    "cast(length AS TEXT) > prev_length": "false true false false ?",
    "length = float_length": "true true true true ?",
    "length = 'unknown'": "false false false false true",
    "code": "0020 20 0020 0003 ?",
    "code = other_code": "false true true false ?",
    "code = '20'": "false true false false ?",
    "code > '0010'": "true true true false ?",
    "least(code, '50')": "0020 20 0020 0003 50",
    "greatest(born, moved)": "1990-11-01 2001-01-01 1970-01-01 1980-01-01 ?",
    "born > '1980'": "true true false ? ?",
}


@pytest.fixture(scope="module")
def mine():
    with refvar.connect(":memory:") as database:
        database.load(TABLE, "mine")
        database.add_features("each", [f"{one} AS f{place}" for place, one in enumerate(VALUES)])
        yield database


@pytest.mark.parametrize("expression", VALUES)
def test_a_feature_has_the_right_values(mine, expression):
    name = f"f{list(VALUES).index(expression)}"
    found = column(mine, f"SELECT {name} FROM features_each.mentions WHERE source = 'mine' ORDER BY mention")
    assert found == VALUES[expression].replace("?", "unknown").split()


def test_exported_sql_counts_the_same(mine):
    query = mine.export_sql("category_totals", features="each")
    assert sorted(rows(mine, query)) == sorted(rows(mine, "FROM features_each.category_totals"))


@pytest.mark.parametrize(
    ("features", "where"),
    [
        (None, "greatest(length, prev_length) = length"),
        ("length AS a, prev_length AS b", "a > b"),
        ("length, prev_length", "least(length, prev_length) < length"),
        ("length", "length > '9'"),
    ],
)
def test_a_condition_compares_numbers_also_through_features(mine, features, where):
    chosen = FeatureSet.parse(features or "animacy", types=column_types(mine._session.keep_open()))
    condition = chosen.condition(mine._session.keep_open(), "mine", where).sql("duckdb")
    assert column(mine, f"SELECT id FROM observations WHERE {condition} ORDER BY id") == ["1", "4"]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("score > 3", "In mine, score has '0,5', which is no number, because a comma"),
        ("greatest(score, length) = '10'", "In mine, score has '0,5'"),
        ("born > 3", "In mine, born has '1970-01-01', which is no number"),
        ("word_distance > 'far'", "'far' is text, but is used as a number"),
        ("word_distance = '2,5'", "'2,5' is text"),
        ("length > '3,5'", "'3,5' is text"),
        ("score > length", "In mine, score has '0,5'"),
        ("share > '5'", "In mine, share has '10%'"),
        ("max(length, prev_length) > 3", ".*write greatest or least"),
        ("no_function(length)", "Cannot use the condition no_function"),
    ],
)
def test_what_is_no_number_is_named(mine, where, message):
    with pytest.raises(refvar.RefvarError, match=f"^{message}") as raised:
        mine.explain("mine", "pronoun ~ 1", where=where)
    assert "\n" not in str(raised.value)


def test_a_decimal_comma_is_named_wherever_it_is_met(mine):
    for attempt in (
        lambda: mine.add_features("good", "score > 3 AS good"),
        lambda: mine.add_features("good", where="score > 3"),
        lambda: mine.compare("mine", "mine", where_a="score > 3"),
    ):
        with pytest.raises(refvar.RefvarError, match=r"In mine, score has '0,5'.*comma"):
            attempt()
    with pytest.raises(refvar.RefvarError, match=r"each cannot be computed for later.*'1,5'"):
        mine.load(TABLE.assign(length="1,5"), "later")


def test_words_in_another_source_do_not_stop_a_condition(empty_db):
    empty_db.load(TABLE.assign(length="long"), "words")
    empty_db.load(TABLE, "numbers")
    assert empty_db.compare("numbers", "words", where_a="length > 9")["n_a"].sum() == 2


def test_a_column_that_varies_within_a_slot_gets_the_reason(empty_db):
    empty_db.load(pd.DataFrame({"slot": "s1", "form": ["name", "pronoun"], "age": [20, 31]}), "people")
    for options in ({"by": "age"}, {"where": "age > 25"}):
        with pytest.raises(
            refvar.RefvarError, match="age varies within a slot of people: slot s1 has '20' and '31'"
        ):
            empty_db.add_features("age", **options)


def test_a_varying_column_is_not_silently_unknown(empty_db, caplog):
    answers = pd.DataFrame({"slot": "s1", "form": ["name", "pronoun"], "gender": ["f", "m"]})
    empty_db.load(answers, "people")
    with pytest.raises(refvar.RefvarError, match="gender varies within a slot of people"):
        empty_db.add_features("gender", "gender")
    empty_db.load(answers.drop(columns="slot"), "corpus")
    empty_db.add_features("gender", "gender")
    assert "gender varies within a slot of people" in caplog.text and "there it is unknown" in caplog.text


def test_an_earlier_releases_sets_are_corrected_or_stop_only_themselves(tmp_path, caplog):
    with refvar.connect(tmp_path / "old.duckdb") as database:
        database.load(TABLE, "mine")
        # Casts give the counts that an earlier release stored for the definitions below.
        for name, first in (("longest", "length"), ("commas", "score")):
            database.add_features(name, f"greatest({first}::TEXT, prev_length::TEXT) AS most")
            database.sql(
                "INSERT INTO run_records (run, seed, settings, versions, feature_set) VALUES (?, 0, '{}', '{}', ?)",
                [name, name],
            )
            database.sql("INSERT INTO run_sources SELECT ?, source, fingerprint FROM source_records", [name])
        database.sql("UPDATE feature_set_records SET definition = replace(definition, '::TEXT', '')")
        database.sql("UPDATE refvar_meta SET value = 'older' WHERE key = 'views_digest'")
    with caplog.at_level(logging.WARNING), refvar.connect(tmp_path / "old.duckdb") as database:
        most = "SELECT DISTINCT most FROM features_{}.category_counts ORDER BY most::INTEGER"
        assert column(database, most.format("longest")) == ["3", "7", "10", "11", "12"]
        assert "longest's counts of mine" in caplog.text and "commas cannot count mine" in caplog.text
        assert rows(database, "SELECT run, is_current FROM runs ORDER BY 1") == [
            ("commas", False),
            ("longest", False),
        ]
        with pytest.raises(refvar.RefvarError, match="'0,5'"):
            database.sql(most.format("commas"))
        database.load(TABLE.assign(score="100"), "mine", replace=True)
        assert value(database, most.format("commas")) == "100"
        database.drop_features("commas")
        assert database.features()["name"].tolist() == ["longest"]


def test_numbers_as_spreadsheets_save_them(empty_db, shared_data):
    empty_db.load(shared_data / "awkward" / "numbers_in_extra_columns.csv", "lengths")
    empty_db.add_features("most", "greatest(length, prev_length) AS most")
    assert column(empty_db, "SELECT most FROM features_most.mentions ORDER BY mention") == [
        "10",
        "11",
        "3",
        "12",
    ]
    empty_db.load(shared_data / "awkward" / "decimal_comma.csv", "scores")
    empty_db.add_features("good", "score > 3 AS good")
    assert value(empty_db, "SELECT count(*) FROM features_good.mentions WHERE good = 'true'") == 8


def test_the_summary_shows_the_types(empty_db):
    summary = empty_db.load(TABLE, "mine").set_index("detail")["outcome"]
    assert (
        summary[["length", "float_length", "code", "born", "score"]].tolist() == ["number"] * 2 + ["text"] * 3
    )


@pytest.mark.parametrize("name", ["mood", "animacy", "genre", "sort"])
@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("{} <> 'human'", 2),
        ("{} NOT IN ('human')", 2),
        ("{} IS NULL", 12),
        ("{} = 'unknown'", 12),
        ("{} = 'NA'", 12),
        ("{} <> 'unknown'", 3),
        ("{} IN ('human', 'unknown')", 13),
    ],
)
def test_unknown_and_null_are_alike_in_every_condition(missing, name, condition, expected):
    table = missing.compare("mine", "mine", where_a=condition.format(name), features="kinds")
    assert table["n_a"].sum() == expected


@pytest.fixture(scope="module")
def missing():
    values = ["human", "other", "NA", "unknown"]
    with refvar.connect(":memory:") as database, pytest.MonkeyPatch.context() as patch:
        patch.setattr("refvar.maths.chance.SIMULATIONS", 1)
        table = pd.DataFrame({"form": "name", "n": [1, 2, 4, 8]})
        database.load(table.assign(mood=values, animacy=values, genre=values), "mine")
        database.add_features("kinds", "lower(mood) AS sort")
        yield database


def test_a_condition_and_a_formula_drop_the_same_rows(empty_db, shared_data):
    empty_db.load(shared_data / "awkward" / "na_in_own_column.csv", "mine")
    assert empty_db.explain("mine", "pronoun ~ 1", where="grp <> 'a'", show="fit")["n"][0] == 3
    assert empty_db.explain("mine", "pronoun ~ grp", show="fit")["n"][0] == 5
    empty_db.add_features("groups", "grp")
    assert column(empty_db, "SELECT grp FROM features_groups.category_totals ORDER BY 1") == [
        "a",
        "b",
        "unknown",
    ]
