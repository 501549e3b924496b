"""What goes wrong is said in a line, with the cause and the fix."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

ANSWERS = "slot,form\ns1,name\ns1,pronoun\n"
ENDLESS = "SELECT sum(hash(a.range * b.range)) FROM range(10000000) AS a, range(10000000) AS b"
# Each presses Ctrl-C at one place. `press` is the real signal, and the query that follows would never end.
PLACES = {
    "in an import": "on_import('duckdb', press)",
    "inside DuckDB": """
from refvar.db.connection import Store
run = Store.columns_and_rows
Store.columns_and_rows = lambda *given: (threading.Timer(0.3, press).start(), run(*given))
""",
}
PRELUDE = """
import os, signal, sys, threading, time
from refvar.cli import main

signal.signal(signal.SIGINT, signal.default_int_handler)

def press():
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(0.01)

def on_import(name, act):
    pending = [act]
    sys.addaudithook(lambda event, about: event == 'import' and about[0] == name and pending and pending.pop()())
"""


def interrupted(preparation, *arguments):
    command = [sys.executable, "-c", f"{PRELUDE}\n{preparation}\nmain()", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    return done.returncode, done.stdout, done.stderr


@pytest.fixture
def people(cli):
    Path("answers.csv").write_text(ANSWERS)
    assert cli("load", "answers.csv", "--name", "people")[0] == 0


@pytest.mark.parametrize("place", PLACES)
def test_ctrl_c_is_one_line_wherever_it_lands(tallies_file, place):
    assert interrupted(PLACES[place], "sql", ENDLESS, "--db", tallies_file) == (130, "", "Interrupted.\n")


def test_a_second_ctrl_c_ends_a_slow_clean_up_at_once(tallies_file):
    stuck = """
from refvar.db.connection import Store
def work(*_):
    try:
        press()
    finally:
        press()
        time.sleep(100)
Store.columns_and_rows = work
"""
    assert interrupted(stuck, "sql", "SELECT 1", "--db", tallies_file)[0] == -signal.SIGINT


def test_a_late_ctrl_c_says_what_was_done(cli, people):
    late = "from refvar import Database; Database.__exit__ = lambda *_: press()"
    code, _, said = interrupted(late, "drop", "people")
    assert code == 130 and said.startswith("Dropped people.") and "already been changed" in said


def test_ctrl_c_in_a_load_keeps_the_earlier_source(cli, people):
    Path("answers.csv").write_text(f"{ANSWERS}s2,name\n")
    before_the_commit = "from refvar.db import loading; loading.store_tallies = lambda *_: press()"
    ended = interrupted(before_the_commit, "load", "answers.csv", "--name", "people", "--replace")
    assert ended == (130, "", "Interrupted.\n")
    assert cli("sql", "SELECT count(*) AS n FROM responses", "--format", "csv")[1] == "n\n2\n"


def test_ctrl_c_lets_a_slow_clean_up_finish(tallies_file, tmp_path):
    slow_to_end = f"""
from refvar.db.connection import Store
def work(*_):
    try:
        press()
    finally:
        time.sleep(0.5)
        open({str(tmp_path / "cleaned")!r}, 'w').close()
Store.columns_and_rows = work
"""
    assert interrupted(slow_to_end, "sql", "SELECT 1", "--db", tallies_file)[0] == 130
    assert (tmp_path / "cleaned").exists()


def test_a_command_gives_ctrl_c_back_to_its_caller(cli):
    before = signal.getsignal(signal.SIGINT)
    assert cli("--version")[0] == 0 and signal.getsignal(signal.SIGINT) is before


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("20MB", "This needs more memory than REFVAR_MEMORY_LIMIT allows (20MB)"),
        *((bad, f"REFVAR_MEMORY_LIMIT is {bad!r}, which is not an amount") for bad in ("3", "lots", "1,5GB")),
    ],
)
def test_the_memory_limit_is_named(cli, people, monkeypatch, limit, message):
    monkeypatch.setenv("REFVAR_MEMORY_LIMIT", limit)
    code, _, said = cli("sql", "SELECT len(list(range)) FROM range(100000000)")
    assert code == 1 and message in said and said.count("\n") == 1


@pytest.mark.parametrize(
    "command",
    [
        "compare people {}",
        "evaluate {} --against people",
        "evaluate people --against {}",
        "predict people --learn-from {}",
        "load answers.csv --name more --corpus {}",
        "report {}",
    ],
)
def test_a_missing_built_in_source_points_to_init(cli, people, command):
    for source, is_built_in in (("wsj_human", True), ("wsj_hunam", False)):
        code, _, said = cli(*command.format(source).split())
        assert code == 1 and "Sources: people." in said and ("refvar init" in said) == is_built_in
