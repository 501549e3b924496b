from itertools import product

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import refvar
from helpers import ROOT, rows


@pytest.fixture
def connection():
    with duckdb.connect() as theirs:
        theirs.execute(
            "ATTACH ':memory:' AS work; USE work; CREATE TABLE mentions AS SELECT 'theirs' AS form"
        )
        yield theirs


@pytest.fixture
def embedded(connection):
    database = refvar.connect(connection)
    database.load(pd.DataFrame({"form": ["name", "pronoun"], "n": [3, 1]}), "mine")
    database.add_features("two", "animacy", forms="two")
    return database


def test_it_keeps_to_its_own_schemas(connection, embedded, tmp_path):
    embedded.init()
    embedded.report("vareg_human", "vareg", splits=0, features="two", out=tmp_path)
    assert embedded.evaluate(against="wsj_human", resamples=100)["n"].max() == 414
    embedded.sql("CREATE TABLE sources AS FROM sources")
    embedded.close()
    assert connection.sql("SHOW TABLES").fetchall() == [("mentions",), ("sources",)]
    assert connection.sql("FROM mentions").fetchall() == [("theirs",)]
    assert connection.sql(
        "SELECT kept FROM refvar_features_two.sources WHERE source = 'mine'"
    ).fetchall() == [(4,)]
    assert connection.sql("SELECT current_setting('python_scan_all_frames')").fetchall() == [(False,)]


def test_it_joins_their_tables_and_frames(connection, embedded):
    weights = pd.DataFrame({"form": ["name", "pronoun"], "weight": [10, 1]})
    connection.register("registered", weights)
    connection.execute("CREATE TEMPORARY TABLE scratch AS FROM registered")
    for theirs in ("weights", "registered", "scratch"):
        query = f"SELECT sum(n * weight) FROM mentions JOIN {theirs} USING (form) WHERE source = $source"
        assert embedded.sql(query, {"source": "mine"}).iloc[0, 0] == 31
    assert embedded.sql("FROM main.mentions").iloc[0, 0] == "theirs"


def test_arrow_and_lazy_results(connection, embedded):
    query = "SELECT form, n FROM form_totals WHERE source = ? AND n > 1"
    assert embedded.arrow(query, ["mine"]).to_pylist() == [{"form": "name", "n": 3}]
    assert embedded.relation(query, ["mine"], features="two").fetchall() == [("non_pronoun", 3)]
    lazy = embedded.relation("FROM form_totals", features="two").filter("form = 'non_pronoun'").sum("n")
    embedded.load(pd.DataFrame({"form": ["description"]}), "later")
    assert lazy.fetchall() == [(4,)]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("WITH forms AS (SELECT count(*) AS n FROM forms) SELECT n FROM forms", 2),
        ("SELECT (WITH forms AS (SELECT 5 AS n) SELECT n FROM forms) + count(*) FROM Forms", 7),
        ("""SELECT 'é😀 FROM forms' || count(forms.form) FROM "forms" -- forms""", "é😀 FROM forms2"),
        ("SELECT jsd([1, 0], [0, 1]) + entropy_bits([1, 1])", 2),
        ("SELECT count(*) FROM (PIVOT form_totals ON source USING sum(n) GROUP BY form)", 2),
        ("SELECT count(*) FROM (DESCRIBE category_totals)", 4),
    ],
)
def test_only_names_of_views_are_redirected(embedded, query, expected):
    assert embedded.sql(query, features="two").iloc[0, 0] == expected


def test_a_connection_to_a_refvar_file_uses_its_tables(tallies_file):
    with duckdb.connect(tallies_file, read_only=True) as connection:
        assert len(refvar.connect(connection).sql("FROM sources")) == 5


def test_nothing_is_created_by_a_query(connection):
    with pytest.raises(refvar.RefvarError, match=r"Call init\(\)"):
        refvar.connect(connection, schema="other").sql("SELECT 1")
    assert not connection.sql("FROM duckdb_schemas() WHERE schema_name = 'other'").fetchall()


def test_in_a_file_of_the_users_in_duckdbs_newest_format(tmp_path):
    with duckdb.connect(tmp_path / "theirs.duckdb") as connection:
        settings = "SELECT name, value FROM duckdb_settings() ORDER BY name"
        before = connection.sql(settings).fetchall()
        assert refvar.connect(connection).load(pd.DataFrame({"form": ["name"]}), "mine")["n"].max() == 1
        assert connection.sql(settings).fetchall() == before


def test_a_limit_on_a_view_holds_in_any_client(db):
    sources = db.sql("SELECT source FROM sources")["source"]
    with duckdb.connect(db._session.path, read_only=True) as client:
        for view, source in product(("slots", "responses", "mentions", "category_counts"), sources):
            query = f"FROM {view} WHERE source = '{source}'"
            [(count,)] = client.sql(f"SELECT count(*) {query}").fetchall()
            assert len(client.sql(f"{query} LIMIT 2").fetchall()) == min(count, 2), query


@pytest.mark.parametrize("fixture", ["db", "empty_db"])
@pytest.mark.parametrize("is_lazy", [False, True])
def test_a_limit_holds_on_a_join_that_matches_nothing(request, fixture, is_lazy):
    database = request.getfixturevalue(fixture)
    database.sql(
        "CREATE TABLE many AS SELECT range AS n, 'a' AS s FROM range(9); CREATE TABLE one AS SELECT 'b' AS s"
    )
    join = "FROM many LEFT JOIN one USING (s) WHERE s = 'a'"
    assert len(database.relation(join).limit(2).df() if is_lazy else database.sql(f"{join} LIMIT 2")) == 2


def test_a_limit_holds_in_a_template(db, tmp_path):
    db.sql(
        "CREATE TABLE many AS SELECT range AS n, 'a' AS s FROM range(9); CREATE TABLE one AS SELECT 'b' AS s"
    )
    db.close()
    (tmp_path / "mine.md").write_text(
        """{{ query("FROM many LEFT JOIN one USING (s) WHERE s = 'a' LIMIT 2") | length }}"""
    )
    assert db.report(template=tmp_path / "mine.md", out=tmp_path / "out").read_text() == "2"


IN_MEMORY = {
    "polars": lambda db, table: pl.from_arrow(table),
    "polars categories": lambda db, table: pl.from_arrow(table).with_columns(
        pl.col(pl.String).cast(pl.Categorical)
    ),
    "arrow": lambda db, table: table,
    "stream": lambda db, table: table.to_reader(2),
    "relation": lambda db, table: duckdb.from_arrow(table),
    "own relation": lambda db, given: db.relation("FROM given"),
}


def in_memory(kind, db, file):
    return IN_MEMORY[kind](db, pa.Table.from_pandas(pd.read_csv(ROOT / "data" / "example" / file)))


@pytest.mark.parametrize("kind", IN_MEMORY)
def test_any_arrow_stream_loads_and_scores_as_its_file_does(db, kind):
    db.load(ROOT / "data/example/mentions.csv", "file")
    db.load(in_memory(kind, db, "mentions.csv"), "memory")
    stored = "SELECT * EXCLUDE (source) FROM choices WHERE source = ? ORDER BY ALL"
    assert rows(db, stored, ["memory"]) == rows(db, stored, ["file"]) != []
    given = {"memory": in_memory(kind, db, "predictions.csv"), "file": ROOT / "data/example/predictions.csv"}
    jsd = db.evaluate(given, against="wsj_human", resamples=100).set_index("predictor")["jsd"]
    assert jsd["memory"] == jsd["file"]


def test_a_stream_does_not_pass_through_pandas(empty_db):
    # pandas would make floats of integers that have a gap, and round this one.
    empty_db.load(
        pl.DataFrame({"form": ["name", "name"], "id": [2**53 + 1, None], "x": [float("nan"), 0.5]}), "a"
    )
    assert rows(empty_db, "SELECT extra['id'], x FROM choices ORDER BY 1") == [
        (str(2**53 + 1), None),
        (None, 0.5),
    ]


@pytest.mark.parametrize("given", [pl.LazyFrame({"form": ["name"]}), {"form": ["name"]}, 3, [pl.DataFrame()]])
def test_what_is_no_table_gets_a_clear_error(empty_db, given):
    with pytest.raises(refvar.RefvarError, match="Give paths, or one table"):
        empty_db.load(given, "mine")


def test_counts_are_integers(db):
    query = (
        "SELECT sum(n) AS n, sum(n) FILTER (source = 'wsj') AS some_, 1 AS n FROM form_totals GROUP BY source"
    )
    assert list(map(str, db.sql(query).dtypes))[:2] == ["int64", "Int64"]
    assert db.arrow(query).schema.types[:2] == [pa.int64()] * 2
    assert db.relation(query).types[:2] == ["BIGINT"] * 2
    huge = "SELECT 2::HUGEINT << 100 AS n"
    assert db.sql(huge)["n"][0] == db.arrow(huge)["n"][0].as_py() == 2**101
