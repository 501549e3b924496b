"""Exported SQL gives DuckDB's rows on every engine. `make test-engines` adds PostgreSQL and Spark."""

import json
import math
import os
import random
import shutil
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import refvar
from helpers import ROOT, without_measures
from refvar.columns import FEATURES
from refvar.export.sql import VIEWS_OF_MENTIONS
from refvar.export.tables import MAPPING_TABLES, table_names
from refvar.features.views import standard_views
from refvar.papers.reproduction import run_papers
from refvar.papers.training import Settings
from refvar.spark import count_mentions

POSTGRES = os.environ.get("REFVAR_TEST_POSTGRES")
needs_engines = pytest.mark.skipif(not POSTGRES, reason="run `make test-engines`")

DISTRIBUTIONS = (
    "category_counts",
    "longitudinal_distribution",
    "parallel_distribution",
    "diffused_distribution",
)
STUDY = "grammatical_role, genre, text_givenness, word_distance > 20 AS far, chain_position // 4 AS stage"
OWN_FORMS = ["zero", "pronoun", "name", *(f"kind{number}" for number in range(7))]
AWKWARD = [
    *("Zebra", "apple", "_x", "a b", "ab", "a|b", "it's", "back\\slash", "50%", "${env:HOME}", "{x}", "a;b"),
    *(
        "\u0130stanbul",
        "\u039f\u0394\u039f\u03a3",
        "\u00c9t\u00e9",
        "\U0001f600 yes",
        "\u2003wide",
        "a\vb",
        None,
    ),
]
CONLLU = """# newdoc id = one
# global.Entity = eid-etype
1\t\U0001f600\t_\tSYM\t_\t_\t3\tdiscourse\t_\t_
2\tAnn\tAnn\tPROPN\t_\t_\t3\tnsubj\t_\tEntity=(e1-person)
3\tlikes\tlike\tVERB\t_\t_\t0\troot\t_\t_
4\therself\therself\tPRON\t_\tPerson=3|PronType=Prs\t3\tobj\t_\tEntity=(e1-person)

"""
EXPRESSIONS = (
    "remark",
    "lower(remark) AS lowered",
    "trim(remark) AS trimmed",
    "remark < 'a' AS early",
    "remark BETWEEN 'B' AND 'b' AS middle",
    "concat(remark, '!') AS joined",
    "remark || '!' AS piped",
    "concat_ws('/', remark, score) AS listed",
    "length(remark) AS size",
    "left(remark, 1) || substring(remark, 3, 2) AS cut",
    "remark IN ('it''s', 'back\\slash', '${env:HOME}', '{x}') AS odd",
    "replace(remark, '\\', '/') AS slashed",
    "remark LIKE 'a_b%' OR starts_with(remark, '_') OR contains(remark, '%') AS matches",
    "remark NOT LIKE 'a%' AS unlike",
    "remark IS NOT NULL AS present",
    "remark IS DISTINCT FROM 'ab' AS distinct_note",
    "score > 9 AS highest",
    "score * 0.1 > 0.3 AS scaled",
    "(sentence - 7) // 2 AS halved",
    "(sentence - 7) % 3 AS remainder",
    "sentence / 2 > 2.25 AS late",
    "cast(floor((sentence - 7) / 2) AS INTEGER) AS floored",
    "cast(ceil(score / 3) AS BIGINT) AS raised",
    "least(word_distance, 3) + abs(-sentence) AS capped",
    "CASE WHEN word_distance < 5 THEN 'near' WHEN word_distance >= 5 THEN 'far' END AS reach",
    "if(paragraph = 1, nullif(sentence, 1), coalesce(sentence_distance, -1)) AS chosen",
)


def statements(script):
    return script.split(";\n\n")


class DuckDB:
    dialect = "duckdb"

    def __init__(self):
        self.connection = duckdb.connect()

    def run(self, sql):
        self.connection.execute(sql)

    def query(self, sql):
        result = self.connection.execute(sql)
        return [column[0] for column in result.description], result.fetchall()

    def insert(self, table, path):
        self.connection.execute(f"INSERT INTO {table} BY NAME FROM read_parquet(?)", [str(path)])

    def create(self, name, path):
        self.connection.execute(
            f"CREATE OR REPLACE TABLE {quoted(name)} AS FROM read_parquet(?)", [str(path)]
        )


class Postgres:
    dialect = "postgres"

    def __init__(self, connection):
        self.connection = connection

    def run(self, sql):
        self.connection.execute(sql)

    def query(self, sql):
        result = self.connection.execute(sql)
        return [column.name for column in result.description], result.fetchall()

    def insert(self, table, path):
        data = pq.read_table(path)
        listed = ", ".join(map(quoted, data.column_names))
        with self.connection.cursor().copy(f"COPY {table} ({listed}) FROM STDIN") as copy:
            for row in data.to_pylist():
                copy.write_row([json.dumps(dict(v)) if isinstance(v, list) else v for v in row.values()])
        self.run(f"ANALYZE {table}")

    def create(self, name, path):
        types = {pa.int32(): "INTEGER", pa.int64(): "BIGINT", pa.float64(): "FLOAT8", pa.bool_(): "BOOLEAN"}
        listed = ", ".join(
            f"{quoted(one.name)} {types.get(one.type, 'TEXT')}" for one in pq.read_schema(path)
        )
        self.run(f"DROP TABLE IF EXISTS {quoted(name)}; CREATE TABLE {quoted(name)} ({listed})")
        self.insert(quoted(name), path)


class Spark:
    dialect = "spark"

    def __init__(self, session):
        self.session = session.newSession()
        for planning in ("adaptive.enabled", "codegen.wholeStage"):
            self.session.conf.set(f"spark.sql.{planning}", "false")

    def run(self, sql):
        for statement in statements(sql):
            self.session.sql(statement)

    def query(self, sql):
        frame = self.session.sql(sql)
        return frame.columns, frame.collect()

    def insert(self, table, path):
        self.session.read.parquet(str(path)).createOrReplaceTempView("incoming")
        self.run(f"INSERT INTO {table} BY NAME SELECT * FROM incoming")

    def create(self, name, path):
        self.session.read.parquet(str(path)).createOrReplaceTempView(f"`{name}`")


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        from pyspark.sql import SparkSession

        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.memory": "2g",
            # Compiling costs more than it saves on data this small.
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.shuffle.partitions": "3",
            "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        }
        session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
        yield session
        session.stop()


@pytest.fixture(
    scope="module",
    params=[
        "duckdb",
        pytest.param("postgres", marks=needs_engines),
        pytest.param("spark", marks=needs_engines),
    ],
)
def engine(request):
    if request.param == "postgres":
        import psycopg

        # Each test process has a database of its own.
        name = f"refvar_test_{os.getpid()}"
        with psycopg.connect(POSTGRES, autocommit=True) as server:
            server.execute(f"CREATE DATABASE {name}")
        with psycopg.connect(POSTGRES, dbname=name, autocommit=True) as connection:
            yield Postgres(connection)
    else:
        yield DuckDB() if request.param == "duckdb" else Spark(request.getfixturevalue("spark"))


def comparable(value):
    if isinstance(value, dict):
        return json.dumps(value, sort_keys=True)
    return float(value) if isinstance(value, Decimal) else value


def assert_same_rows(found, expected):
    assert found[0] == expected[0]
    assert len(found[1]) == len(expected[1]) > 0
    found_rows, expected_rows = (
        [tuple(map(comparable, row)) for row in side[1]] for side in (found, expected)
    )
    inexact = {place for row in expected_rows for place, value in enumerate(row) if isinstance(value, float)}

    def key(row):
        return repr([value for place, value in enumerate(row) if place not in inexact])

    for ours, theirs in zip(sorted(expected_rows, key=key), sorted(found_rows, key=key), strict=True):
        assert ours == theirs or all(
            a == b or (isinstance(a, float) and b is not None and math.isclose(a, b, rel_tol=0, abs_tol=1e-9))
            for a, b in zip(ours, theirs, strict=True)
        ), f"DuckDB has {ours}, and the export {theirs}"


def result(database, sql, features=None):
    with database._session.keep_open().using(features) as store:
        return store.columns_and_rows(sql)


def whole_view(database, view):
    """Only refvar's own file gives choices the sources' own columns."""
    columns = ", ".join(map(quoted, standard_views()[view].query.named_selects)) if view == "choices" else "*"
    return result(database, f"SELECT {columns} FROM {view}")


def corpus():
    """Positioned mentions with untidy labels, exclusions, empty forms and nested spans, in no order."""
    chance, mentions = random.Random(0), []
    forms = ["Name", "pron", "description", " Proper name", "demonstrative", "empty", "other", None]
    for document in range(12):
        for place in range(60):
            start = 8 * (place // 2)
            mentions.append(
                {
                    "mention": f"{document}-{place}",
                    "document": f"d{document}",
                    "entity": chance.choice("abcAB"),
                    "form": chance.choices(forms, [4, 8, 4, 1, 1, 1, 1, 1])[0],
                    "grammatical_role": chance.choice(
                        ["subject", "NP-obj", "possessive", "By-phrase", "NA", None]
                    ),
                    "animacy": chance.choice(["human", "inanimate"]),
                    "paragraph": place // 20 + 1,
                    "sentence": place // 4 + 1,
                    "start_word": start,
                    "end_word": start + (3 if place % 2 else 0),
                    "excluded": chance.choices(
                        [None, "no", "singleton", "TRUE", "appositive", "clausal"], [20, 2, 1, 1, 1, 1]
                    )[0],
                    "remark": chance.choice(AWKWARD),
                    "score": chance.choice(["3", "10", "2.5", "NA", None]),
                }
            )
    chance.shuffle(mentions)
    return pd.DataFrame(mentions)


@pytest.fixture(scope="module")
def reference(request, tmp_path_factory):
    """The public data, or its tallies if it is absent, with samples and results so that no view is empty."""
    has_data = Path(os.environ.get("REFVAR_TEST_DATA", ROOT.parent / "shared" / "data")).is_dir()
    built_in = request.getfixturevalue("full_file" if has_data else "tallies_file")
    folder = tmp_path_factory.mktemp("reference")
    with refvar.connect(shutil.copy(built_in, folder / "reference.duckdb")) as database:
        run_papers(database._session.keep_open(), Settings(2, 0, "counts"))
        (folder / "text.conllu").write_text(CONLLU, encoding="utf-8")
        database.load(folder / "text.conllu", "text")
        database.review("text", out=folder / "review.csv")
        pd.read_csv(folder / "review.csv").assign(checked="yes").to_csv(folder / "review.csv", index=False)
        database.review("text", read=folder / "review.csv")
        database.load(corpus(), "generated")
        answers = {"slot": "s", "form": "name", "participant": range(len(AWKWARD)), "text": AWKWARD}
        database.load(pd.DataFrame(answers), "awkward")
        spoken = {
            "form": OWN_FORMS * 2,
            "grammatical_role": ["Oblique"] * 7 + ["subject"] * 13,
            "n": range(20),
        }
        database.load(pd.DataFrame(spoken).assign(speaker=list("ABBA") * 5), "spoken", forms=OWN_FORMS)
        database.add_features(
            "own",
            "grammatical_role, speaker",
            forms=OWN_FORMS,
            where="genre IS DISTINCT FROM 'news' OR speaker > 1",
        )
        database.add_features("study", STUDY, forms="five")
        database.add_features("notes", "remark, animacy")
        database.add_features("expressions", EXPRESSIONS)
        database.evaluate("wsj_gpt4", against="wsj_human", resamples=100, save="first")
        database.export(folder / "parquet")
        database.parquet = folder / "parquet"
        yield database


@pytest.fixture(scope="module")
def filled(engine, reference):
    """The engine after the `--all` script, holding the exported tables in the schema `copied`."""
    engine.run(reference.export_sql(dialect=engine.dialect, features="study", schema="copied"))
    for table in table_names():
        path = reference.parquet / f"{table}.parquet"
        if table not in (*MAPPING_TABLES, "stored_tallies") and pq.read_metadata(path).num_rows:
            engine.insert(f"copied.{table}", path)
    return engine


@pytest.fixture
def table(engine, tmp_path):
    """Puts a DataFrame on the engine, and returns the table's name."""

    def create(frame, name="mentions"):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.parquet"
        frame.to_parquet(path, index=False)
        engine.create(name, path)
        return name

    return create


@pytest.mark.parametrize("view", [view for view in standard_views() if view != "filtered_slots"])
def test_every_view(filled, reference, view):
    sql = reference.export_sql(view, dialect=filled.dialect, schema="copied")
    assert_same_rows(filled.query(sql), whole_view(reference, view))


@pytest.mark.parametrize(
    ("features", "view"),
    [
        *(("study", view) for view in DISTRIBUTIONS),
        *(("own", view) for view in ("exclusions", "filtered_slots", "responses", "shrinkage_strength")),
        ("notes", "category_ranks"),
        ("notes", "feature_entropy"),
        ("expressions", "category_totals"),
    ],
)
def test_views_of_a_feature_set(filled, reference, features, view):
    sql = reference.export_sql(view, dialect=filled.dialect, features=features, schema="copied")
    assert_same_rows(filled.query(sql), result(reference, f"FROM {view}", features))


@pytest.mark.parametrize(("schema", "features"), [("copied", None), ("copied_features_study", "study")])
def test_views_that_the_script_creates(filled, reference, schema, features):
    found = filled.query(f"SELECT * FROM {schema}.diffused_distribution")
    assert_same_rows(found, result(reference, "FROM diffused_distribution", features))


def test_a_table_laid_out_like_refvars(filled, reference):
    tables = {"mention_records": "copied.mention_records", "slot_records": "", "response_records": ""}
    sql = reference.export_sql("category_counts", dialect=filled.dialect, tables=tables)
    corpora = "FROM category_counts WHERE source IN (SELECT source FROM sources WHERE kind = 'corpus')"
    assert_same_rows(filled.query(sql), result(reference, corpora))


def test_an_unknown_form_in_such_a_table_stops_the_query(filled, reference):
    filled.run(
        "CREATE VIEW copied.odd AS SELECT "
        + ", ".join(
            "upper(fine_form) AS fine_form" if name == "fine_form" else name
            for name in reference._session.keep_open().columns_of("mention_records")
        )
        + " FROM copied.mention_records"
    )
    sql = reference.export_sql(
        "category_counts", dialect=filled.dialect, schema="copied", tables={"mention_records": "odd"}
    )
    with pytest.raises(Exception, match=r"refvar: unknown fine_form [A-Z]+ in mention_records"):
        filled.query(sql)


@pytest.mark.parametrize("counted", [False, True])
def test_plain_mentions_with_ready_features(engine, table, reference, counted):
    listed = f"SELECT label AS form, {', '.join(FEATURES)}, sum(n)::BIGINT AS n FROM mentions"
    frame = reference.sql(f"{listed} WHERE source = 'wsj' AND excluded IS NULL GROUP BY ALL")
    if not counted:
        frame = frame.loc[frame.index.repeat(frame.pop("n"))]
    sql = reference.export_sql(
        "longitudinal_distribution", dialect=engine.dialect, mentions=table(frame), name="wsj"
    )
    assert_same_rows(
        engine.query(sql), result(reference, "FROM longitudinal_distribution WHERE source = 'wsj'")
    )


def test_a_table_with_positions_is_told_to_list_its_columns(engine, table, empty_db):
    sql = empty_db.export_sql("category_counts", dialect=engine.dialect, mentions=table(corpus()))
    with pytest.raises(Exception, match="a table without this column needs --columns"):
        engine.query(sql)


def assert_derives_as_a_load(engine, table, frame, database, view="mentions", features=None, **options):
    sql = database.export_sql(
        view, dialect=engine.dialect, mentions=table(frame), columns=list(frame), features=features, **options
    )
    assert_same_rows(
        without_measures(*engine.query(sql)), without_measures(*result(database, f"FROM {view}", features))
    )


LAYOUTS = {
    "words in the document": lambda frame: frame,
    "words in the sentence": lambda frame: frame.rename(
        columns={"start_word": "first_word", "end_word": "last_word"}
    ).drop(columns="paragraph"),
    "sentences that restart": lambda frame: frame.assign(sentence=(frame.sentence - 1) % 5 + 1),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_features_are_derived_as_a_load_derives_them(engine, table, empty_db, layout):
    frame = LAYOUTS[layout](corpus())
    empty_db.load(frame, "mentions")
    assert_derives_as_a_load(engine, table, frame, empty_db)


def test_the_papers_history_is_derived_as_a_load_derives_it(engine, table, empty_db):
    empty_db.load(corpus(), "mentions", history="kept")
    assert_derives_as_a_load(engine, table, corpus(), empty_db, history="kept")


def test_a_feature_set_over_plain_mentions(engine, table, empty_db):
    frame, forms = (
        corpus().replace({"form": {"Name": "Clitic"}}),
        "zero, clitic, lexical = name + description",
    )
    empty_db.load(frame, "mentions", forms=forms)
    by = "remark, previous_form, score > 9 AS highest, word_distance > 20 AS far"
    empty_db.add_features("mine", by, forms=forms, where="sentence > 2")
    assert_derives_as_a_load(engine, table, frame, empty_db, "longitudinal_distribution", "mine")


def test_numbers_in_further_columns_are_ordered_by_size(engine, table, empty_db):
    frame = pd.DataFrame(
        {"form": "name", "length": ["10", "2", "NA", "2.5"], "before": ["9", "11", "7", "#N/A"]}
        | dict.fromkeys(FEATURES, "unknown")
    )
    empty_db.load(frame, "mentions")
    empty_db.add_features("mine", "greatest(length, before) AS most, length > '9' AS long")
    sql = empty_db.export_sql(
        "category_totals", dialect=engine.dialect, mentions=table(frame), columns=list(frame), features="mine"
    )
    found = engine.query(f"SELECT most FROM ({sql.strip().removesuffix(';')}) AS totals")[1]
    assert sorted(most for (most,) in found) == ["10", "11", "2.5", "7"]
    assert_same_rows(engine.query(sql), result(empty_db, "FROM category_totals", "mine"))


@pytest.fixture(scope="module")
def gum_positions(shared_data):
    """The mentions of real annotated text, with the features that the reader derived."""
    with refvar.connect(":memory:") as database:
        database.load(sorted(shared_data.glob("gum/*.conllu"))[::8], "gum")
        return database.sql(
            "SELECT * REPLACE (fine_form AS label) FROM mention_records WHERE fine_form IS NOT NULL ORDER BY ordinal"
        )


def test_features_are_derived_from_real_positions(engine, table, gum_positions, empty_db):
    places = ["document", "entity", "paragraph", "sentence", "first_word", "last_word"]
    frame = gum_positions[["mention", "label", "excluded", "grammatical_role", "animacy", *places]]
    frame = frame.rename(columns={"label": "form"}).assign(ordinal=range(len(frame)))
    empty_db.load(frame.drop(columns="ordinal"), "mentions")
    assert_derives_as_a_load(engine, table, frame, empty_db)


def test_sources_that_share_document_ids_keep_their_own_chains(engine, table, empty_db):
    frame = corpus().drop(columns=["start_word", "end_word", "mention"])
    for source in ("a", "b"):
        empty_db.load(frame, source)
    both = pd.concat([frame.assign(source=source, ordinal=range(len(frame))) for source in ("a", "b")])
    assert_derives_as_a_load(engine, table, both, empty_db, "category_counts")


READY = {"form": ["name", "pronoun"]} | dict.fromkeys(FEATURES, "unknown")
PLACED = {"form": ["name", "pronoun"], "document": "d", "entity": "e", "start_word": [0, 5]}


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (READY | {"form": ["name", "NP"]}, "unknown form NP"),
        (READY | {"animacy": ["human", "robot"]}, "unknown animacy robot"),
        (READY | {"n": [1, -1]}, "n is '-1'"),
        (READY | {"n": [1, 2.5]}, "n is '2.5'"),
        (READY | {"n": [1, None]}, "n is empty"),
        (PLACED | {"form": ["name", "NP"]}, "unknown form NP"),
        (PLACED | {"document": ["d", "NA"]}, "document is empty"),
        (PLACED | {"sentence": [1, 2**31]}, "sentence is '2147483648', which is too large"),
        (PLACED | {"n": [1, 2]}, "its n is not 1"),
        (
            PLACED | {"paragraph": [1, None]},
            "paragraph is empty in only some rows of the document .mentions / d",
        ),
        (PLACED | {"form": "name", "start_word": [4, 4]}, "an earlier row has the same"),
        (PLACED | {"end_word": [3, 1]}, "the mention ends before it starts"),
        (PLACED | {"sentence": [2, 1]}, "start_word is lower than in an earlier sentence"),
    ],
)
def test_a_bad_row_stops_the_query(engine, table, empty_db, columns, message):
    sql = empty_db.export_sql(
        "category_counts",
        dialect=engine.dialect,
        mentions=table(pd.DataFrame(columns)),
        columns=list(columns) if "entity" in columns else None,
    )
    # The whole sentence is put together only when a row fails, so a quoted query cannot match.
    with pytest.raises(Exception, match=f"refvar: [a-z ,]*{message}"):
        engine.query(sql)


def test_cells_are_read_as_a_load_reads_them(engine, table, empty_db):
    frame = pd.DataFrame({"form": "name", "n": ["3,0", " 2.00", "1e+05"], "primed": ["TRUE", "False", "NA"]})
    empty_db.load(frame, "mentions")
    empty_db.add_features("mine", "primed")
    assert result(empty_db, "SELECT kept FROM sources")[1] == [(100_005,)]
    assert_derives_as_a_load(engine, table, frame, empty_db, "category_totals", "mine")


def test_names_and_labels_stay_text(engine, table, empty_db):
    frame = pd.DataFrame({"Ref 'Type'; --": ["N\\P", "\u00c9", "pron"], "Skip": [False, False, True]})
    sql = empty_db.export_sql(
        "form_totals",
        dialect=engine.dialect,
        mentions=table(frame, "My table'; --"),
        columns={"form": "Ref 'Type'; --", "excluded": "Skip"},
        labels={"n\\p": "description", "\u00e9": "name"},
        name="it's \\ ${env:HOME}",
    )
    counts = {"description": 1, "name": 1, "pronoun": 0}
    expected = [("it's \\ ${env:HOME}", form, n, n / 2) for form, n in counts.items()]
    assert_same_rows(engine.query(sql), (["source", "form", "n", "p"], expected))


@pytest.fixture(scope="module")
def loaded_frame():
    frame = corpus().assign(previous_form="name")
    with refvar.connect(":memory:") as database:
        database.load(frame, "frame")
        yield frame, database


@pytest.mark.parametrize("view", VIEWS_OF_MENTIONS)
def test_every_view_of_plain_mentions_on_duckdb(loaded_frame, view):
    frame, database = loaded_frame
    sql = database.export_sql(view, mentions="frame", columns=list(frame))
    engine = DuckDB()
    engine.connection.register("frame", frame)
    assert_same_rows(without_measures(*engine.query(sql)), without_measures(*whole_view(database, view)))


@needs_engines
def test_counts_from_spark_give_the_report_of_a_full_load(spark, empty_db, tmp_path):
    frame, own = corpus().replace({"form": {"Name": "Clitic"}}), {"forms": "clitic"}
    frame.rename(columns={"form": "Ref Type"}).to_parquet(tmp_path / "corpus", partition_cols=["paragraph"])
    mentions = spark.read.parquet(str(tmp_path / "corpus")).cache()
    counts = count_mentions(mentions, by=["remark", "sentence_distance"], columns={"form": "Ref Type"}, **own)
    assert len(counts) < len(frame) == counts["n"].sum()
    assert mentions.storageLevel.useMemory
    assert not [one for one in spark.catalog.listTables() if one.name.startswith("refvar")]

    empty_db.load(counts, "counted", **own)
    empty_db.load(frame, "whole", **own)
    empty_db.add_features("mine", "remark, sentence_distance > 1 AS far", forms="five")
    for view, features in (
        ("longitudinal_distribution", None),
        ("category_counts", "mine"),
        ("exclusions", None),
    ):
        sides = [
            f"SELECT * EXCLUDE (source) FROM {view} WHERE source = '{name}'" for name in ("counted", "whole")
        ]
        assert_same_rows(*(result(empty_db, sql, features) for sql in sides))
    assert len(empty_db.train("counted", splits=1, training="counts")) > 0
    assert "counted" in empty_db.report("counted", out=tmp_path / "report").read_text(encoding="utf-8")


@needs_engines
@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (READY | {"form": ["name", "NP"]}, {}, "unknown form NP. Map it with labels="),
        (READY | {"freq": [1, 2]}, {}, "Is freq the number of mentions"),
        (READY, {"by": "genre"}, "Unknown column to count by 'genre'"),
        (READY, {"columns": {"form": "kind"}}, "no column kind"),
    ],
)
def test_counting_on_spark_refuses_bad_input(spark, tmp_path, columns, options, message):
    pd.DataFrame(columns).to_parquet(tmp_path / "bad.parquet")
    with pytest.raises(refvar.RefvarError, match=message):
        count_mentions(spark.read.parquet(str(tmp_path / "bad.parquet")), **options)
