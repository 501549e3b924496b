import gc
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import duckdb
import pandas as pd
import pytest

import refvar
from refvar import opening
from refvar.api.file_session import FileSession, _attaching_read_only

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
            print(database._target, file=process.stdin, flush=True)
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
    monkeypatch.setitem(FileSession.store.__kwdefaults__, "wait", 0.05)


def test_no_lock_is_held_between_calls(db, others_may):
    assert one(db, WSJ) == 30439
    assert others_may(db) == "writing"
    db.load(ROWS, "mine")
    assert others_may(db) == "writing"
    db.sql("CREATE TABLE notes AS SELECT 1 AS n")
    with pytest.raises(refvar.RefvarError, match="nonsense"):
        db.sql("FROM nonsense")
    assert others_may(db) == "writing"


def test_reading_goes_on_beside_another_reader(db, impatient, tmp_path):
    with held_elsewhere(db._target, "read"):
        assert one(db, f"CREATE TEMP TABLE t AS {WSJ}; SET threads = 1; FROM t") == 30439
        assert len(db.compare("wsj", "vareg")) and len(db.intervals("wsj")) and len(db.views())
        assert db.features().empty and "SELECT" in db.export_sql("form_totals")
        with pytest.raises(refvar.RefvarError, match=r"locked by another process \(PID \d+\)"):
            db.sql("CREATE TABLE notes (n INT)")
        assert one(db, "FROM t") == 30439
    db.sql("CREATE TABLE notes AS FROM t")
    assert one(db, "FROM notes") == 30439


def test_a_report_is_written_beside_another_reader(db, impatient, tmp_path):
    with held_elsewhere(db._target, "read"):
        assert "30,439" in db.report("wsj", out=tmp_path, splits=0).read_text()


def test_a_locked_file_gets_a_short_message(db, cli, impatient):
    with held_elsewhere(db._target, "write"):
        code, _, error = cli("sql", "SELECT 1", "--db", db._target)
    assert code == 1 and "locked by another process" in error and error.count("\n") == 1


def test_a_read_only_connection_opens_beside_another(db, others_may):
    db.sql(WSJ)
    with refvar.connect(db._target, read_only=True) as reader:
        assert one(reader, WSJ) == 30439
        db.load(ROWS, "mine")
        assert one(reader, "SELECT count(*) FROM sources WHERE source = 'mine'") == 1
        assert others_may(db) == "reading"
        with pytest.raises(refvar.RefvarError, match="read-only"):
            reader.drop("mine")
    assert others_may(db) == "writing"


def test_a_read_only_connection_cannot_use_anothers_write_lock(db):
    db.sql("BEGIN")
    with refvar.connect(db._target, read_only=True) as reader:
        assert one(reader, WSJ) == 30439
        for write in (lambda: reader.sql("DELETE FROM stored_tallies"), lambda: reader.drop("wsj")):
            with pytest.raises(refvar.RefvarError, match="read-only"):
                write()
    db.sql("COMMIT")
    assert one(db, WSJ) == 30439


def test_temporary_things_outlast_the_lock(db, others_may):
    db.sql(f"CREATE TEMP TABLE t AS {WSJ}; CREATE TEMP VIEW v AS {WSJ}; PREPARE p AS {WSJ}")
    db.sql("SET VARIABLE x = 7")
    assert others_may(db) == "writing"
    db.load(ROWS, "mine")
    assert [one(db, query) for query in ("FROM t", "FROM v", "EXECUTE p")] == [30439] * 3
    assert one(db, "SELECT getvariable('x')") == 7


def test_a_lazy_relation_keeps_only_the_read_lock(db, others_may):
    lazy = db.relation("SELECT source FROM sources").filter("source = 'mine'")
    assert lazy.fetchall() == [] and others_may(db) == "reading"
    db.load(ROWS, "mine")
    assert lazy.fetchall() == [("mine",)] and others_may(db) == "reading"
    lazy.create("kept")
    lazy.insert_into("kept")
    lazy.create_view("shown")
    lazy.query("mine", "INSERT INTO kept FROM mine")
    assert others_may(db) == "reading"
    db.close()
    assert others_may(db) == "writing"
    assert one(db, "SELECT count(*) FROM kept, shown") == 3


def test_a_relation_outlives_its_database_object(db, others_may):
    def read_lazily():
        lazy = refvar.connect(db._target).relation(WSJ)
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
    reader = refvar.connect(db._target, read_only=True)
    reader.sql("SELECT 1")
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
        with refvar.connect(db._target) as own:
            for number in range(5):
                own.sql("INSERT INTO notes VALUES (?)", [number])

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        while not writing.done():
            lazy.fetchall()
        writing.result()
    assert lazy.fetchall() == [(5,)]


def test_an_interrupted_wait_keeps_the_read_lock(db, others_may, monkeypatch):
    def press(_):
        raise KeyboardInterrupt

    lazy = db.relation(WSJ)
    monkeypatch.setattr(opening, "time", SimpleNamespace(monotonic=time.monotonic, sleep=press))
    with held_elsewhere(db._target, "read"), pytest.raises(KeyboardInterrupt):
        db.sql("CREATE TABLE notes (n INT)")
    assert others_may(db) == "reading" and lazy.fetchall() == [(30439,)]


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
    with duckdb.connect(db._target) as own:
        db.load(ROWS, "mine")
        assert own.sql("SELECT count(*) FROM sources WHERE source = 'mine'").fetchall() == [(1,)]
        assert one(db, f"CREATE TABLE notes AS {WSJ}; FROM notes") == 30439
    assert others_may(db) == "writing"
    db.sql("CREATE TEMP TABLE t AS SELECT 3")
    with duckdb.connect(db._target), pytest.raises(refvar.RefvarError, match="elsewhere in this program"):
        db.sql("FROM t")
    assert one(db, "FROM t") == 3


def test_threads_read_and_write_side_by_side(db, others_may):
    db.sql("CREATE TABLE notes (n INT)")

    def work(number):
        with refvar.connect(db._target, read_only=number % 3 == 0) as own:
            if number % 3:
                own.sql("INSERT INTO notes VALUES (?)", [number])
            return one(own, WSJ), one(db, WSJ)

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(12))) == {(30439, 30439)}
    assert one(db, "SELECT sum(n) FROM notes") == 48 and others_may(db) == "writing"


def test_a_source_that_another_program_loads_gets_its_notice(db, caplog):
    db.sql("FROM form_totals")
    refvar.connect(db._target).load(ROWS, "mine")
    caplog.clear()
    db.sql("FROM form_totals")
    assert "mine: the counts and shares are of" in caplog.text


def test_a_change_of_folder_keeps_the_file(db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    relative = refvar.connect(os.path.basename(db._target))
    relative.sql("SELECT 1")
    monkeypatch.chdir(tmp_path.parent)
    assert one(relative, WSJ) == 30439


def test_read_only_sql_cannot_change_an_attached_file(db, cli, tallies_file, tmp_path):
    shutil.copy(tallies_file, tmp_path / "other.duckdb")
    attach = "ATTACH 'other.duckdb' AS other;"
    assert "30439" in cli("sql", f"{attach} USE other; {WSJ}", "--db", db._target, "--format", "csv")[1]
    assert "read-only" in cli("sql", f"{attach} DELETE FROM other.stored_tallies", "--db", db._target)[2]


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("ATTACH 'a (1)' ;\n", "ATTACH 'a (1)' (READ_ONLY)"),
        ("ATTACH 'a' AS b(TYPE sqlite) -- old", "ATTACH 'a' AS b (READ_ONLY, TYPE sqlite)"),
        ("ATTACH 'a' (read_write);", "ATTACH 'a' (read_write);"),
    ],
)
def test_attach_keeps_the_users_options(statement, expected):
    assert _attaching_read_only(statement) == expected


def test_every_verb_says_which_lock_it_needs():
    # These take their locks inside, or need none.
    exempt = {"close", "fetch", "study", "ask", "folder"}

    def says_so(verb):
        return verb is not None and (
            verb.__code__.co_name == "holding_the_lock" or says_so(getattr(verb, "__wrapped__", None))
        )

    for holder in (refvar.Database, type(refvar.connect().study)):
        verbs = {name for name in dir(holder) if not name.startswith("_")} - exempt
        assert [name for name in verbs if not says_so(getattr(holder, name))] == []
