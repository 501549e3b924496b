import gc
import gzip
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

import duckdb
import pandas as pd
import pytest

import refvar
from helpers import ROOT
from refvar import session

WSJ = "SELECT kept FROM sources WHERE source = 'wsj'"
ROWS = pd.DataFrame({"document": "d", "referent": "r", "form": ["name", "pronoun", "zero"]})
PROBE = """
import sys, duckdb
for path in sys.stdin:
    allowed = "nothing"
    for what, read_only in (("reading", True), ("writing", False)):
        try:
            duckdb.connect(path.strip(), read_only=read_only).close()
            allowed = what
        except duckdb.Error:
            break
    print(allowed, flush=True)
"""
HOLD = "import sys, duckdb; held = duckdb.connect(sys.argv[1], sys.argv[2] == 'read'); print(flush=True); input()"


def one(database, query):
    return database.sql(query).iloc[0, 0]


@pytest.fixture(scope="module")
def others_may():
    """What another process can do with a database's file at this moment: nothing, reading or writing."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", PROBE], **pipes) as process:

        def ask(database):
            print(database._session.path, file=process.stdin, flush=True)
            return process.stdout.readline().strip()

        yield ask


@contextmanager
def held_elsewhere(path, to):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HOLD, path, to], **pipes) as process:
        process.stdout.readline()
        try:
            yield
        finally:
            print(file=process.stdin, flush=True)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(session, "LOCK_WAIT", 0.05)


def test_no_lock_is_held_between_calls(db, others_may):
    assert one(db, WSJ) == 30439
    assert others_may(db) == "writing"
    db.load(ROWS, "mine")
    assert others_may(db) == "writing"
    db.sql("CREATE TABLE notes AS SELECT 1 AS n")
    with pytest.raises(refvar.RefvarError, match="nonsense"):
        db.sql("FROM nonsense")
    assert others_may(db) == "writing"


def test_a_locked_file_gets_a_short_message(db, cli, impatient):
    with held_elsewhere(db._session.path, "write"):
        code, _, error = cli("sql", "SELECT 1", "--db", db._session.path)
    assert code == 1 and "locked by another process" in error and error.count("\n") == 1


def test_a_read_only_connection_cannot_use_anothers_write_lock(db):
    db.sql("CREATE SEQUENCE numbers; BEGIN")
    with refvar.connect(db._session.path, read_only=True) as reader:
        assert one(reader, f"CREATE TEMP TABLE t AS {WSJ}; PIVOT forms ON form; FROM t") == 30439
        for statement in ("SELECT nextval('numbers')", "COMMIT"):
            with pytest.raises(refvar.RefvarError, match="read-only"):
                reader.sql(statement)
        for write in (lambda: reader.sql("DELETE FROM stored_tallies"), lambda: reader.drop("wsj")):
            with pytest.raises(refvar.RefvarError, match="read-only"):
                write()
    db.sql("COMMIT")
    assert one(db, WSJ) == 30439


def test_a_relation_outlives_its_database_object(db, others_may):
    def read_lazily():
        lazy = refvar.connect(db._session.path).relation(WSJ)
        gc.collect()
        db.load(ROWS, "mine")
        return lazy.fetchall()

    assert read_lazily() == [(30439,)]
    gc.collect()
    assert others_may(db) == "writing"


@pytest.mark.parametrize(("end", "rows"), [("COMMIT", 1), ("ROLLBACK", 0)])
def test_a_transaction_holds_the_write_lock_to_its_end(db, others_may, end, rows):
    db.sql("CREATE TABLE notes (n INT); -- mine\nBEGIN")
    db.sql("INSERT INTO notes VALUES (?)", [1])
    assert others_may(db) == "nothing"
    db.sql(end)
    assert others_may(db) == "writing"
    assert one(db, "SELECT count(*) FROM notes") == rows


def test_a_failed_transaction_can_be_rolled_back(db, others_may):
    with pytest.raises(refvar.RefvarError, match="Constraint"):
        db.sql("CREATE TABLE notes (n INT PRIMARY KEY); BEGIN; INSERT INTO notes VALUES (1), (1); COMMIT")
    db.sql("ROLLBACK")
    assert one(db, "SELECT count(*) FROM notes") == 0 and others_may(db) == "writing"


def test_a_load_leaves_an_open_transaction_unspoilt(db):
    db.sql("BEGIN; CREATE TABLE notes AS SELECT 5")
    with pytest.raises(refvar.RefvarError, match="transaction is still open"):
        db.load(ROWS, "mine")
    assert one(db, "COMMIT; FROM notes") == 5


def test_a_forgotten_connection_lets_go(db, others_may):
    reader = refvar.connect(db._session.path, read_only=True)
    reader.sql("SET threads = 1")
    assert others_may(db) == "reading"
    del reader
    assert others_may(db) == "writing"


def test_a_dataframe_may_have_any_name(db):
    verb = text = query = statements = options = pd.DataFrame({"n": [2]})  # noqa: F841
    product = "SELECT verb.n * text.n * query.n * statements.n * options.n FROM verb, text, query, statements, options"
    assert db.sql(product).iloc[0, 0] == db.arrow(product)[0][0].as_py() == 32
    assert db.relation(product).query("mine", "FROM mine, verb").fetchall() == [(32, 2)]


def test_a_relation_is_read_while_another_thread_writes(db):
    db.sql("CREATE TABLE notes (n INT)")
    lazy = db.relation("FROM notes").aggregate("count(*)")

    def write():
        with refvar.connect(db._session.path) as own:
            for number in range(5):
                own.sql("INSERT INTO notes VALUES (?)", [number])

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        while not writing.done():
            lazy.fetchall()
        writing.result()
    assert lazy.fetchall() == [(5,)]


def test_no_statement_of_a_script_runs_twice(db):
    script = """CREATE TEMP TABLE t (n INT); INSERT INTO t VALUES (1); CREATE SEQUENCE numbers;
        INSERT INTO t SELECT 2 FROM rows_here; SELECT sum(n) + ? FROM t"""
    rows_here = ROWS  # noqa: F841
    assert db.sql(script, [100]).iloc[0, 0] == 107
    assert [one(db, "SELECT nextval('numbers')") for _ in range(2)] == [1, 2]


def test_a_table_goes_to_the_file_after_a_reset(db):
    db.sql("RESET search_path; CREATE TABLE notes AS SELECT 5")
    db.close()
    assert one(db, "FROM tallies.main.notes") == 5


@pytest.mark.parametrize("name", ["memory.duckdb", "main.duckdb", "it's a.b.dat"])
def test_the_file_has_the_name_that_duckdb_gives_it(tallies_file, tmp_path, name):
    path = shutil.copy(tallies_file, tmp_path / name)
    with duckdb.connect(path) as direct:
        [(expected,)] = direct.sql("SELECT current_database()").fetchall()
    assert one(refvar.connect(path), "SELECT current_database()") == expected


def test_the_users_own_connection_to_the_file_is_shared(db, others_may):
    db.sql(WSJ)
    with duckdb.connect(db._session.path) as own:
        db.load(ROWS, "mine")
        assert own.sql("SELECT count(*) FROM sources WHERE source = 'mine'").fetchall() == [(1,)]
        assert one(db, f"CREATE TABLE notes AS {WSJ}; FROM notes") == 30439
    assert others_may(db) == "writing"
    db.sql("CREATE TEMP TABLE t AS SELECT 3")
    with duckdb.connect(db._session.path):
        assert one(db, "FROM t") == 3
    assert one(db, "FROM t") == 3


def test_threads_read_and_write_side_by_side(db, others_may):
    db.sql("CREATE TABLE notes (n INT)")

    def work(number):
        with refvar.connect(db._session.path, read_only=number % 3 == 0) as own:
            if number % 3:
                own.sql("INSERT INTO notes VALUES (?)", [number])
            return one(own, WSJ), one(db, WSJ)

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(12))) == {(30439, 30439)}
    assert one(db, "SELECT sum(n) FROM notes") == 48 and others_may(db) == "writing"


def test_a_source_that_another_program_loads_gets_its_notice(db, caplog):
    db.sql("FROM form_totals")
    refvar.connect(db._session.path).load(ROWS, "mine")
    caplog.clear()
    db.sql("FROM form_totals")
    assert "mine: the counts and shares are of" in caplog.text


def test_a_change_of_folder_keeps_the_file(db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    relative = refvar.connect(os.path.basename(db._session.path))
    relative.sql("SELECT 1")
    monkeypatch.chdir(tmp_path.parent)
    assert one(relative, WSJ) == 30439


def test_read_only_sql_cannot_change_an_attached_file(db, cli, tallies_file, tmp_path):
    shutil.copy(tallies_file, tmp_path / "other.duckdb")
    attach = "ATTACH 'other.duckdb' AS other;"
    assert "30439" in cli("sql", f"{attach} USE other; {WSJ}", "--db", db._session.path, "--format", "csv")[1]
    assert (
        "read-only" in cli("sql", f"{attach} DELETE FROM other.stored_tallies", "--db", db._session.path)[2]
    )


def test_reading_goes_on_beside_another_reader(db, impatient, tmp_path):
    (tmp_path / "mine.md").write_text(f'{{{{ value("{WSJ}") }}}}')
    with held_elsewhere(db._session.path, "read"):
        assert len(db.compare("wsj", "vareg")) and len(db.intervals("wsj")) and len(db.views())
        assert db.features().empty and "SELECT" in db.export_sql("form_totals")
        assert db.report(template=tmp_path / "mine.md", out=tmp_path / "out").read_text() == "30439"
        with pytest.raises(refvar.RefvarError, match=r"locked by another process \(PID \d+\)"):
            db.sql("CREATE TABLE notes (n INT)")
        assert one(db, f"CREATE TEMP TABLE t AS {WSJ}; SET threads = 1; FROM t") == 30439
    with pytest.raises(refvar.RefvarError, match=r"Call close\(\)"):
        db.sql("CREATE TABLE notes AS FROM t")
    assert one(db, "FROM t") == 30439


@pytest.mark.parametrize("read_only", [False, True])
def test_a_notebook_that_only_queries_blocks_nobody(db, others_may, read_only):
    notebook = refvar.connect(db._session.path, read_only=read_only)
    for query in (
        WSJ,
        "PIVOT forms ON form",
        "DESCRIBE forms",
        "PRAGMA table_info('forms')",
        f"EXPLAIN {WSJ}",
    ):
        assert len(notebook.sql(query)) and others_may(db) == "writing"


@pytest.mark.parametrize(
    ("statement", "query"),
    [
        ("SELECT 1; /* first */ CREATE TEMP TABLE t AS SELECT 7", "FROM t"),
        ("CREATE OR REPLACE TEMPORARY VIEW v AS SELECT 7", "FROM v"),
        ("CREATE TEMP MACRO seven() AS 7", "SELECT seven()"),
        ("-- é\nCREATE TEMP TABLE t AS PIVOT (SELECT 'a' AS k, 7 AS n) ON k USING max(n)", "FROM t"),
        ("SELECT setseed(0.5)", "SELECT floor(random() * 9)"),
        ("PREPARE p AS SELECT 7", "EXECUTE p"),
        ("SET VARIABLE x = 7", "SELECT getvariable('x')"),
        ("ATTACH ':memory:' AS other; CREATE TABLE other.t AS SELECT 7", "FROM other.t"),
    ],
)
def test_what_would_end_with_the_connection_keeps_it_open(db, others_may, statement, query):
    db.sql(statement)
    db.sql("CREATE TABLE notes (n INT)")
    assert one(db, query) == 7 and others_may(db) == "nothing"
    db.close()
    assert others_may(db) == "writing"


def test_a_column_named_temp_keeps_nothing_open(db, others_may):
    db.sql("CREATE TABLE weather (temp INT)")
    assert others_may(db) == "writing"


def test_a_lazy_relation_sees_a_later_load_and_can_be_stored(db, others_may):
    lazy = db.relation("SELECT source FROM sources").filter("source = 'mine'")
    assert lazy.fetchall() == []
    db.load(ROWS, "mine")
    lazy.create("kept")
    db.close()
    assert others_may(db) == "writing" and one(db, "FROM kept") == "mine"


def test_a_read_only_relation_lets_others_read(db, others_may, impatient):
    with refvar.connect(db._session.path, read_only=True) as reader:
        lazy = reader.relation(WSJ)
        assert others_may(db) == "reading" and one(db, WSJ) == lazy.fetchall()[0][0]
        with pytest.raises(refvar.RefvarError, match="in use elsewhere in this program"):
            db.drop("vareg", "vareg_human")


@pytest.mark.parametrize("read_only", [True, False])
def test_an_older_file_that_may_not_be_changed_is_read_from_a_copy(tmp_path, read_only):
    path = tmp_path / "old.duckdb"
    before = gzip.decompress((ROOT / "tests/db/released/format_5.duckdb.gz").read_bytes())
    path.write_bytes(before)
    with nullcontext() if read_only else held_elsewhere(path, "read"):
        assert one(refvar.connect(path, read_only=read_only), "SELECT count(*) FROM sources") > 0
        with pytest.raises(refvar.RefvarError, match="read-only"):
            refvar.connect(path, read_only=True).sql("DELETE FROM source_records")
    assert path.read_bytes() == before
