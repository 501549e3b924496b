"""The options and refusals of the exports. tests/sql/test_engines.py compares their rows."""

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

import refvar
from helpers import rows
from refvar.spark import count_mentions


def test_a_query_needs_no_database(cli, tmp_path):
    code, sql, _ = cli("export-sql", "form_totals", "--mentions", "mentions", "--columns", "form=kind, n")
    assert code == 0
    assert not list(tmp_path.iterdir())
    connection = duckdb.connect()
    connection.execute("CREATE TABLE mentions AS FROM (VALUES ('name', 3), ('pron', 1)) AS t (kind, n)")
    assert sorted(connection.execute(sql).fetchall()) == [
        ("mentions", "description", 0, 0),
        ("mentions", "name", 3, 0.75),
        ("mentions", "pronoun", 1, 0.25),
    ]


def test_the_usual_columns_include_source_and_excluded_where_the_table_has_them(empty_db):
    connection = duckdb.connect()
    features = dict.fromkeys(refvar.columns.FEATURES, "unknown")
    given = {"source": ["a", "a", "b"], "form": "name", "excluded": [None, "quoted", None], "n": [1, 2, 4]}
    connection.register("t", pd.DataFrame(given | features))
    found = connection.sql(empty_db.export_sql("sources", mentions="t")).select("source, kept, excluded")
    assert sorted(found.fetchall()) == [("a", 1, 2), ("b", 4, 0)]


def test_a_query_finds_refvars_schema_in_a_users_connection(tmp_path):
    connection = duckdb.connect()
    connection.execute("CREATE TABLE mention_records AS SELECT 'theirs' AS secret")
    database = refvar.connect(connection, schema="mine")
    database.load(pd.DataFrame({"form": ["name", "name", "pronoun"]}), "few")
    database.add_features("two", "animacy", forms="two")
    found = connection.sql(database.export_sql("form_totals", features="two")).select("form, n")
    assert sorted(found.fetchall()) == [("non_pronoun", 2), ("pronoun", 1)]
    database.export(tmp_path)
    assert pq.read_metadata(tmp_path / "mention_records.parquet").num_rows == 3


def test_the_duckdb_script_has_the_macros(cli):
    connection = duckdb.connect()
    connection.execute(cli("export-sql", "--all")[1])
    assert connection.execute("SELECT jsd([1, 0], [0, 1]), count(*) FROM forms").fetchall() == [(1, 3)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either a view or --all"),
        (["forms", "--all"], "either a view or --all"),
        (["nothing"], "no view named 'nothing'"),
        (["forms", "--dialect", "oracle"], "Unknown dialect"),
        (["forms", "--features", "far"], "There is no database"),
        (["forms", "--table", "mentions=mine"], "Unknown table 'mentions'"),
        (["forms", "--columns", "form"], "Name it with --mentions"),
        (["--all", "--mentions", "t"], "creates its own tables"),
        (["parallel_distribution", "--mentions", "t"], "needs more than a table of mentions"),
        (["mentions", "--mentions", "t", "--table", "slot_records=s"], "not both"),
        (["mentions", "--mentions", "a..b"], "Cannot read 'a..b'"),
        (["mentions", "--mentions", "refvar_contexts"], "has a step named refvar_contexts"),
        (["mentions", "--mentions", "${t}", "--dialect", "spark"], "for a variable"),
        (["mentions", "--mentions", "t", "--columns", "animacy"], "must include form"),
        (["mentions", "--mentions", "t", "--columns", "form, form=kind"], "once for each name"),
        (["mentions", "--mentions", "t", "--columns", "form, slot"], "an experiment's answers"),
        (["mentions", "--mentions", "t", "--columns", "form, sentence"], "document and entity"),
        (["mentions", "--mentions", "t", "--columns", "form, document, entity, sentence"], "have no order"),
        (["mentions", "--mentions", "t", "--label", "NP=phrase"], "Cannot map 'NP'"),
    ],
)
def test_bad_options_are_refused(cli, arguments, message):
    code, output, errors = cli("export-sql", *arguments)
    assert (code, output) == (1, "")
    assert message in errors


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("word_distance / 10", "is a fraction"),
        ("floor(word_distance / 10)", "is a fraction"),
        ("word_distance // sentence", "may divide by zero"),
        ("word_distance * 0.1 > 0.3", "of type decimal"),
        ("cast(word_distance / 2 AS INTEGER)", "the engines do differently"),
        ("concat(genre, word_distance)", "mixes types"),
        ("upper(genre)", "not known to give the same"),
        ("regexp_matches(genre, '^n')", "not known to give the same"),
        ("genre LIKE 'a\\_'", "not known to give the same"),
        ("substring(genre, -2)", "not known to give the same"),
    ],
)
def test_a_feature_that_would_change_is_refused_but_for_duckdb(empty_db, expression, cause):
    empty_db.load(pd.DataFrame({"form": ["name"], "genre": "news", "word_distance": 3}), "one")
    empty_db.add_features("mine", f"{expression} AS odd")
    for dialect in ("postgres", "spark"):
        with pytest.raises(
            refvar.RefvarError, match=f"feature odd cannot be exported to {dialect}: .*{cause}"
        ):
            empty_db.export_sql("category_counts", dialect=dialect, features="mine")
    exported = rows(empty_db, empty_db.export_sql("category_totals", features="mine"))
    assert exported == rows(empty_db, "FROM features_mine.category_totals")


def test_counting_on_spark_needs_a_spark_frame():
    with pytest.raises(refvar.RefvarError, match="takes a Spark DataFrame"):
        count_mentions("mentions.parquet")


def test_parquet_leaves_out_what_is_private(empty_db, tmp_path):
    empty_db.load(pd.DataFrame({"slot": "s", "form": ["name"], "note": "kept"}), "loaded")
    empty_db.sql("""
        CREATE TABLE theirs AS SELECT 'SECRET' AS note;
        INSERT INTO study_records VALUES ('s', NULL, 'SECRET', '{}', '', '', '', 'SECRET', '', '', '');
        INSERT INTO study_sources VALUES ('people', 's', 'human', NULL);
        INSERT INTO study_submissions VALUES ('people', '1', 'person_1', 'A', NULL, MAP {'age': 'SECRET'}, 1, TRUE);
        INSERT INTO study_replies VALUES ('llm', 'A', 1, 'model', '{}', 'prompt', 'reply', NULL, 'SECRET');
        INSERT INTO response_records (source, extra) VALUES ('people', MAP {'age': 'SECRET'})""")
    written = empty_db.export(tmp_path / "it's new").set_index("table")
    assert written.loc[["study_records", "study_submissions", "response_records"], "rows"].tolist() == [
        1,
        1,
        2,
    ]
    content = str([pq.read_table(path).to_pylist() for path in (tmp_path / "it's new").iterdir()])
    assert "SECRET" not in content
    assert "('note', 'kept')" in content


def test_parquet_replaces_only_its_own_files_and_only_when_asked(cli, tallies_file, tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    for name in ("notes.txt", "slot_records.parquet"):
        (folder / name).write_text("mine")
    code, _, errors = cli("export", folder, "--db", tallies_file)
    assert code == 1
    assert "--replace" in errors
    assert [path.read_text() for path in folder.iterdir()] == ["mine", "mine"]

    assert cli("export", folder, "--db", tallies_file, "--replace")[0] == 0
    assert [path.name for path in folder.iterdir() if path.suffix != ".parquet"] == ["notes.txt"]
    assert pq.read_metadata(folder / "slot_records.parquet").num_rows > 0
    assert "is a file" in cli("export", folder / "notes.txt", "--db", tallies_file)[2]


@pytest.mark.parametrize("dialect", ["postgres", "spark"])
def test_the_whole_schema_can_be_written_for_each_engine(empty_db, dialect):
    assert "examples AS" in empty_db.export_sql(dialect=dialect).replace('"', "").replace("`", "")
